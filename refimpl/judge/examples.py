"""Draws the recipes of a run, so that its traits are crossed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from weakref import WeakKeyDictionary

import hypothesis
import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st

from refimpl.judge.designs import COLUMNS, ROWS
from refimpl.judge.responses import arranged
from refimpl.judge.traits import Capabilities, Draft, Recipe, Space, Span, Trait
from refimpl.spec.errors import UsageError, unknown
from refimpl.spec.model import MODELS
from refimpl.spec.problem import Array, Problem


@dataclass(frozen=True)
class Profile:
    examples: int  # of `lm`; another model has its share
    in_depth: int  # of those, how many go to each check of one fit's outputs against each other
    refits: int  # and how many to each check that fits again
    max_rows: int

    def quota(self, refits: bool) -> int:
        return self.refits if refits else self.in_depth


PROFILES = {
    "quick": Profile(200, 40, 6, 10_000),
    "ci": Profile(2048, 80, 12, 200_000),
    "deep": Profile(12_000, 1000, 200, 2_500_000),
}
# A problem of more numbers than this is large, and comes after those that the properties take.
_SMALL = 2000
# Problems from this many rows on are too few to meet every value of every trait.
_LONG = 10_000
RECIPES: WeakKeyDictionary[Problem, Recipe] = WeakKeyDictionary()


def require_settings(profile: str, seed: int) -> None:
    if profile not in PROFILES:
        raise UsageError(unknown("profile", profile, PROFILES))
    if seed < 0:
        raise UsageError(f"the seed must not be negative, but is {seed}")


def is_small(problem: Problem) -> bool:
    return sum(array.size for array in problem.arrays().values()) <= _SMALL


def build(model: str, recipe: Recipe, capabilities: Capabilities) -> Problem | None:
    """None if the traits make no valid problem."""
    draft = Draft(recipe, _within(MODELS[model].traits, capabilities))
    with np.errstate(all="ignore"):
        problem = arranged(draft, MODELS[model].traits.build(draft))
    return problem if problem.is_valid() else None


@lru_cache(maxsize=4)
def generate(model: str, capabilities: Capabilities, profile: str, seed: int) -> list[Problem]:
    """In an order such that any prefix is a fair sample, but that the large ones start late."""
    settings, space = PROFILES[profile], MODELS[model].traits
    longest = min(settings.max_rows, _within(space, capabilities).max_rows or settings.max_rows)
    count = max(round(settings.examples * MODELS[model].share), 30)
    made = {
        problem: recipe
        for recipe in recipes(
            traits_of(space, capabilities, longest), count, seed, space.long_share
        )
        if (problem := build(model, recipe, capabilities))
    }
    RECIPES.update(made)
    first = [each for each in made if is_small(each)][: settings.in_depth]
    return list(dict.fromkeys([*first, *made]))


def _within(space: Space, capabilities: Capabilities) -> Capabilities:
    return replace(
        capabilities,
        max_rows=min(filter(None, (space.max_rows, capabilities.max_rows)), default=None),
        max_predictors=min(
            filter(None, (space.max_predictors, capabilities.max_predictors)), default=None
        ),
    )


def traits_of(space: Space, capabilities: Capabilities, longest: int) -> dict[Trait, Array]:
    """Those that the target can be given, each with the share of every value, the plain one first."""
    variants = [space.variants(capabilities.variants)] if space.variants else []
    limits = {ROWS: longest, COLUMNS: _within(space, capabilities).max_predictors or np.inf}
    offered = {}
    for trait in (*space.traits, *variants):
        if trait.values and trait.needs in (None, *capabilities.options):
            odds = np.array(trait.odds or [1] * len(trait.values), np.float64)
            shares = trait.share * odds / odds.sum()
            limit = limits.get(trait, np.inf)
            shares *= [
                not isinstance(v, Span) or v.start < limit + (trait is COLUMNS)
                for v in trait.values.values()
            ]
            offered[trait] = np.append(1 - shares.sum(), shares)
    return offered


def recipes(
    traits: dict[Trait, Array], count: int, seed: int, long_share: float = 1
) -> Iterator[Recipe]:
    """Hypothesis draws each trait's place. Only the order of the places counts, so that every value
    gets its share of the problems, and of those of each length.
    """
    drawn, rng = _draw(count, len(traits), seed), np.random.default_rng(seed)
    values: Array = np.zeros(drawn.shape, int)
    places: Array = np.zeros(drawn.shape)

    def deal(k: int, members: Array, shares: Array) -> None:
        ranks = np.lexsort((rng.random(len(members)), drawn[members, k])).argsort()
        edges, position = np.append(0, shares.cumsum()), (ranks + rng.random()) / len(members)
        values[members, k] = value = np.searchsorted(edges[1:-1], position, "right")
        places[members, k] = (position - edges[value]) / shares[value]

    order = list(traits)
    lengths = np.zeros(count, int)
    is_long = np.array(
        [0, *(isinstance(v, Span) and v.start >= _LONG for v in ROWS.values.values())], bool
    )
    if ROWS in traits:
        # A short run too needs several long problems, since each meets only some of the traits.
        shares = traits[ROWS] * np.where(is_long, long_share * max(1, (2000 / count) ** 0.5), 1)
        deal(order.index(ROWS), np.arange(count), shares / shares.sum())
        lengths = values[:, order.index(ROWS)]
    for length in np.unique(lengths):
        for k, (trait, shares) in enumerate(traits.items()):
            if trait is not ROWS:
                # The few long problems take more traits at once, but for those that mask others.
                crowded = is_long[length] and not trait.masks and trait.share < 0.5
                deal(
                    k,
                    np.flatnonzero(lengths == length),
                    _with_share(shares, 1.5) if crowded else shares,
                )
    _meet_every_pair(order, list(traits.values()), values, places, ~is_long[lengths], rng)
    for k, trait in enumerate(order):
        if trait.within:
            parents = values[:, order.index(trait.within)]
            parents[(values[:, k] > 0) & (parents == 0)] = 1
    words = [["", *trait.values] for trait in order]
    for number, (row, place) in enumerate(zip(values.tolist(), places.tolist(), strict=True)):
        chosen = {
            order[k].name: (words[k][value], place[k]) for k, value in enumerate(row) if value
        }
        yield Recipe((seed, number), chosen)


def _with_share(shares: Array, factor: float) -> Array:
    return np.append(1 - factor * shares[1:].sum(), factor * shares[1:])


def _meet_every_pair(
    traits: Sequence[Trait],
    shares: Sequence[Array],
    values: Array,
    places: Array,
    free: Array,
    rng: np.random.Generator,
) -> None:
    """Gives the second of two values that have not met to a problem that has the first.

    A problem takes only two, lest a short run lose its plain problems.
    """
    room = 2 * free
    for pair in combinations(range(len(traits)), 2):
        has, takes = sorted(
            pair, key=lambda k: (traits[k] is not ROWS, traits[k] is not COLUMNS, -traits[k].share)
        )
        unmet = np.outer(shares[has] > 0, shares[takes] > 0)
        unmet[values[:, has], values[:, takes]] = False
        for first, second in np.argwhere(unmet[:, 1:]):
            rooms = room * (values[:, has] == first) * (values[:, takes] == 0)
            # The first problems, which the properties take, are changed last.
            if rooms[row := len(rooms) - 1 - rooms[::-1].argmax()] and len(rooms) > 500:
                values[row, takes], places[row, takes] = second + 1, rng.random()
                room[row] -= 1


def _draw(count: int, traits: int, seed: int) -> Array:
    """A byte for each trait of each problem."""
    drawn: list[bytes] = []
    traits = max(traits, 1)
    batch = 2000 // traits

    # Every setting is given, so that the profile of the user's own tests has no effect here.
    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count // batch + 2,
        phases=[Phase.generate],
        backend="hypothesis",
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @hypothesis.given(st.binary(min_size=batch * traits, max_size=batch * traits))
    def collect(places: bytes) -> None:
        drawn.append(places)

    collect()
    # The first is always the simplest, whatever the seed.
    return np.frombuffer(b"".join(drawn[1:]), np.uint8).reshape(-1, traits)[:count]
