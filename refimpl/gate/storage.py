"""The JSON files that users keep. Each names its format and version, and is written atomically."""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from refimpl import __version__
from refimpl.contract.errors import UsageError
from refimpl.contract.problem import Problem
from refimpl.contract.wire import encode, parse, typed

SCHEMA = 1
MAX_BYTES = 1 << 30


@contextmanager
def reading(path: Path, kind: str) -> Iterator[dict[str, Any]]:
    """Yield a file's content. A field found missing or malformed in the block is named as such."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UsageError(f"the {kind} {path} is over {MAX_BYTES >> 20} MB, which is the limit")
        content = parse(data)
    except OSError as error:
        raise UsageError(f"cannot read the {kind} {path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"the {kind} {path} is not valid JSON: {error}") from None
    if not isinstance(content, dict) or content.get("format") != f"refimpl {kind}":
        raise UsageError(f"{path} is not a refimpl {kind}")
    try:
        if (schema := typed(content, "schema", int)) != SCHEMA:
            raise UsageError(
                f"{path} has schema {schema}, and this refimpl reads {SCHEMA}; upgrade refimpl"
            )
        yield content
    except KeyError as error:
        raise UsageError(f"the {kind} {path} lacks {error}") from None
    except (ValueError, OverflowError) as error:
        raise UsageError(f"the {kind} {path} is malformed: {error}") from None


def write(path: Path, kind: str, content: Mapping[str, Any]) -> None:
    document = {"format": f"refimpl {kind}", "schema": SCHEMA, "refimpl": __version__, **content}
    text = json.dumps(encode(document), indent=1, allow_nan=False, ensure_ascii=False)
    # A list of numbers stays on one line, so that a change is easy to review.
    text = re.sub(
        r"\[\n[-\d\s,.e+]*\n *\]", lambda found: f"[{' '.join(found[0][1:-1].split())}]", text
    )
    write_text(path, text + "\n")


def write_text(path: Path, text: str) -> None:
    """The old file stays whole until the new one is."""
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".refimpl-") as folder:
        draft = Path(folder, path.name)
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        os.replace(draft, path)


def problem_fields(problem: Problem) -> dict[str, Any]:
    wanted = {*problem.required(), *problem.options()}
    return {"model": problem.model, "args": {k: v for k, v in vars(problem).items() if k in wanted}}
