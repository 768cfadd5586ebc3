"""A problem as a seed and a few independent traits, from which its numbers are made."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from refimpl.spec.problem import Problem


@dataclass(frozen=True)
class Capabilities:
    """What the target can be asked."""

    options: frozenset[str]
    max_predictors: int | None = None
    precision: str = "float64"
    variants: tuple[Any, ...] = ()  # those of the model's `Probes.variants` that it takes
    max_rows: int | None = None


class Span(NamedTuple):
    """Any size from one to the other, evenly in the logarithm."""

    start: float
    end: float


@dataclass(frozen=True, eq=False)
class Trait:
    """One way in which a problem may differ from the plainest. Its words follow "only with"."""

    name: str
    share: float  # of the problems
    values: Mapping[str, Any]
    plain: Any = None
    odds: Sequence[float] = ()  # of the values; by default even
    needs: str | None = None  # an option that the target must have
    within: "Trait | None" = None  # a trait without which it means nothing
    # It widens the bounds or leaves outputs undefined, and so may hide another trait's fault.
    masks: bool = False


def setting(name: str, choices: Sequence[Hashable], share: float | None = None) -> Trait:
    """An option whose first choice is its default."""
    values = {f"{name}={choice!r}": choice for choice in choices[1:]}
    words = " or ".join(values)
    return Trait(words, share or 1 - 1 / len(choices), values, choices[0], needs=name)


@dataclass(frozen=True)
class Recipe:
    seed: tuple[int, ...]
    # By name, those that are not plain: the words for the value, and its place in a span from 0 to 1.
    traits: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    # The shrinker sets these, in place of what the traits say.
    rows: int | None = None
    columns: int | None = None


class Draft:
    """A problem in the making. `draft[trait]` is that trait's value, and a number for a span."""

    def __init__(self, recipe: Recipe, capabilities: Capabilities) -> None:
        self.recipe, self.capabilities = recipe, capabilities
        self.rng = np.random.default_rng(recipe.seed)
        self._place = self.rng.random()

    def __getitem__(self, trait: Trait) -> Any:
        words, _ = self.recipe.traits.get(trait.name, ("", 0))
        value = trait.values.get(words, trait.plain)
        return self.size(trait, *value) if isinstance(value, Span) else value

    def size(self, trait: Trait, start: float, end: float) -> float:
        _, place = self.recipe.traits.get(trait.name, ("", self._place))
        return float(start * (end / start) ** place)

    def milder(self, size: float) -> float:
        """A unit or a condition number, with its exponent scaled down for single precision."""
        return size if self.capabilities.precision == "float64" else float(size**0.4)

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]


@dataclass(frozen=True, eq=False)
class Space:
    """A model's problems: its traits, and how a draft becomes a problem."""

    build: Callable[[Draft], Problem]
    traits: Sequence[Trait]
    # Limits for a model whose exact answer costs more than least squares does.
    max_rows: int | None = None
    max_predictors: int | None = None
    long_share: float = 1  # more or fewer long problems, as they are cheap or dear
    # The trait that chooses among the variants that a target takes.
    variants: Callable[[Sequence[Any]], Trait] | None = None
