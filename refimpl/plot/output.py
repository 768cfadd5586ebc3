"""The formats in which the commands draw."""

from pathlib import Path

from refimpl.spec.errors import UsageError

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")


def require_format(path: str) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise UsageError(f"cannot draw to {path!r}: its name must end in {', '.join(SUFFIXES)}")
