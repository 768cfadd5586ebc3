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
from refimpl.contract.errors import UsageError, unknown
from refimpl.contract.problem import PROBLEMS, Problem
from refimpl.contract.wire import decode_problem, encode

SCHEMA = 1


@contextmanager
def reading(path: Path, kind: str) -> Iterator[dict[str, Any]]:
    """Yield a file's content. A field found missing or malformed in the block is named as such."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read the {kind} {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"the {kind} {path} is not valid JSON: {error}") from None
    if not isinstance(content, dict) or content.get("format") != f"refimpl {kind}":
        raise UsageError(f"{path} is not a refimpl {kind}")
    if content.get("schema") != SCHEMA:
        raise UsageError(
            f"{path} has schema {content.get('schema')!r}, and this refimpl reads {SCHEMA}; upgrade refimpl"
        )
    try:
        yield content
    except KeyError as error:
        raise UsageError(f"the {kind} {path} lacks {error}") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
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


def problem_of(fields: Mapping[str, Any]) -> Problem:
    if fields["model"] not in PROBLEMS:
        raise ValueError(unknown("model", str(fields["model"]), PROBLEMS))
    problem = decode_problem(fields["model"], fields["args"])
    if not problem.is_well_formed():
        raise ValueError("its arguments are not a valid problem")
    return problem
