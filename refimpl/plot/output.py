"""The file that `refimpl fit --plot` writes."""

from pathlib import Path
from typing import Any

from refimpl.plot.residuals import panels
from refimpl.spec.errors import UsageError

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")


def require_format(path: str) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise UsageError(f"cannot draw to {path!r}: its name must end in {', '.join(SUFFIXES)}")


def save_panels(fit: Any, path: str) -> None:
    panels(fit).savefig(path)
