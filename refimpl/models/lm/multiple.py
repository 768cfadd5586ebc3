"""Several responses on one design."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from refimpl.display import numbers
from refimpl.display.summary import DIGITS, Text, call_lines, with_na
from refimpl.display.table import grid
from refimpl.models.lm.fit import LinearFit
from refimpl.spec.errors import InputError
from refimpl.spec.model import MODELS


class MultipleFits(dict[str, LinearFit]):
    """A fit for each response. A quantity of the glossary has the responses along its last axis."""

    @property
    def names(self) -> list[str]:
        return next(iter(self.values())).names

    def __getattr__(self, name: str) -> Any:
        if name not in MODELS["lm"].quantities:
            raise AttributeError(
                f"{name} belongs to the fit of one response; choose from {', '.join(self)}"
            )
        return np.stack([getattr(fit, name) for fit in self.values()], axis=-1)

    def predict(self, data: Any = None) -> Any:
        return np.stack([fit.predict(data) for fit in self.values()], axis=-1)

    def summary(self) -> Text:
        return Text(
            "\n".join(f"Response {name} :\n{fit.summary()}\n" for name, fit in self.items())
        )

    def __repr__(self) -> str:
        """R's `print(fit)` for several responses."""
        first = next(iter(self.values()))
        coefs = np.concatenate([fit.coef for fit in self.values()])
        texts = numbers.padded(with_na(numbers.column(coefs.tolist(), DIGITS), np.isnan(coefs)))
        cells = {}
        for name, own in zip(self, np.reshape(texts, (len(self), -1)).tolist(), strict=True):
            width = max(map(len, (name, *own)))
            cells[name.ljust(width)] = [text.ljust(width) for text in own]
        body = ["Coefficients:", *grid(first.names, cells, gap=2)] if texts else ["No coefficients"]
        return "\n".join([*call_lines(first), *body, ""])


def several_responses(function: str, names: Iterable[str]) -> InputError:
    return InputError(f"{function} takes one response; fit each of {', '.join(names)} separately")


def require_one_response(function: str, fit: object) -> None:
    if isinstance(fit, MultipleFits):
        raise several_responses(function, fit)
