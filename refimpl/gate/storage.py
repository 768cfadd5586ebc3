"""The JSON files that users keep. Each names its format and version, and is written atomically."""

import base64
import json
import os
import re
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from refimpl import __version__
from refimpl.spec.errors import UsageError
from refimpl.spec.problem import Problem
from refimpl.spec.wire import encode, parse

MAX_BYTES = 1 << 30

Stored = TypeVar("Stored")


class _Header(msgspec.Struct):
    schema: Annotated[int, msgspec.Meta(ge=1)]


@contextmanager
def reading(path: Path, kind: str, newest: int = 1) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield a file's schema and content. A field found at fault in the block is named as such."""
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
        if (schema := checked(content, _Header).schema) > newest:
            raise UsageError(
                f"{path} has schema {schema}, and this refimpl reads {newest}; upgrade refimpl"
            )
        yield schema, content
    except KeyError as error:
        raise UsageError(f"the {kind} {path} lacks {error}") from None
    except (ValueError, OverflowError, msgspec.ValidationError) as error:
        raise UsageError(f"the {kind} {path} is malformed: {error}") from None


def checked(content: Any, kind: type[Stored]) -> Stored:
    """Not strictly, since JSON does not tell 3 from 3.0, and holds infinity as text."""
    return msgspec.convert(content, kind, strict=False)


def pack(content: msgspec.Struct) -> str:
    """For bulk that nobody reads. zlib's checksum tells if it is damaged."""
    return base64.b64encode(zlib.compress(msgspec.msgpack.encode(content), 9)).decode()


def unpack(text: str, kind: type[Stored]) -> Stored:
    try:
        data = (stream := zlib.decompressobj()).decompress(base64.b64decode(text), MAX_BYTES)
        if not stream.eof:
            raise ValueError("it is cut short")
        return msgspec.msgpack.decode(data, type=kind)
    except (zlib.error, msgspec.DecodeError) as error:
        raise ValueError(error) from None


def write(path: Path, kind: str, content: Mapping[str, Any], schema: int = 1) -> None:
    document = {"format": f"refimpl {kind}", "schema": schema, "refimpl": __version__, **content}
    text = json.dumps(
        encode(document),
        indent=1,
        allow_nan=False,
        ensure_ascii=False,
        default=msgspec.to_builtins,
    )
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
