"""Errors whose message is meant for the user, and is shown without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class RefimplError(Exception):
    """Base of every error that refimpl raises on purpose."""


class InputError(RefimplError, ValueError):
    """The data or arguments given to the reference cannot be fitted."""


class NotCertified(RefimplError, ArithmeticError):
    """A result could not be proved, and unproved digits are never returned."""


class NoMaximumWarning(UserWarning):
    """A likelihood has no maximum inside the valid range."""


class UsageError(RefimplError):
    """A run cannot be judged: a bad option, or a target that breaks the contract."""


class MissingExtra(RefimplError, ImportError):
    """An optional dependency is not installed."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> str:
    """A message about a misspelt name.

    >>> unknown("method", "spearmen", ["pearson", "spearman"])
    "unknown method 'spearmen'; did you mean 'spearman'?"
    """
    by_folded_name = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(str(name).casefold(), by_folded_name, n=1)
    if nearest:
        return f"unknown {kind} {name!r}; did you mean {by_folded_name[nearest[0]]!r}?"
    names = list(by_folded_name.values())
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return f"unknown {kind} {name!r}; choose from {listed}"


def printable(text: str) -> str:
    """A target's words must not move the cursor or recolour the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)
