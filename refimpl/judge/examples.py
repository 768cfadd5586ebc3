"""Runs Hypothesis to collect the examples that all the checks of a model share."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st

from refimpl.judge.traits import REGIMES, TRAITS, Capabilities
from refimpl.spec.errors import UsageError, unknown
from refimpl.spec.model import MODELS
from refimpl.spec.problem import Problem


@dataclass(frozen=True)
class Profile:
    examples: int  # for each model
    refits: int  # of those, how many go to each check that fits again


PROFILES = {"quick": Profile(60, 8), "ci": Profile(240, 16), "deep": Profile(2400, 300)}


def require_settings(profile: str, seed: int) -> None:
    if profile not in PROFILES:
        raise UsageError(unknown("profile", profile, PROFILES))
    if seed < 0:
        raise UsageError(f"the seed must not be negative, but is {seed}")


@lru_cache(maxsize=16)
def generate(model: str, capabilities: Capabilities, count: int, seed: int) -> list[Problem]:
    """About `count` problems of the regimes, so interleaved that any prefix is a fair sample.

    After them come a few with each of the `TRAITS`, and in each of the variants.
    """
    placed = []
    strategy, weight = MODELS[model].traits, MODELS[model].share
    for number, (regime, (_, share)) in enumerate(REGIMES.items()):
        wanted = math.ceil(count * weight * share / 100)
        problems = _draw(strategy(regime, capabilities, seed), wanted, seed * 100 + number)
        placed += [(k / len(problems), problem) for k, problem in enumerate(problems)]
    regular = [problem for _, problem in sorted(placed, key=lambda pair: pair[0])]
    # A seed each, since Hypothesis varies an example that it has drawn sooner than start afresh.
    singles = [(trait, capabilities) for trait in TRAITS] * math.ceil(count * weight**0.25 / 50)
    for variant in dict.fromkeys(capabilities.variants):
        singles += [("plain", replace(capabilities, variants=(variant,)))] * math.ceil(count / 200)
    for number, (regime, offered) in enumerate(singles, 10_000 * (seed + 1)):
        regular += _draw(strategy(regime, offered, number), 1, number)
    return regular


def _draw(strategy: st.SearchStrategy[Problem], count: int, seed: int) -> list[Problem]:
    drawn: list[Problem] = []

    # Every setting is given, so that the profile of the user's own tests has no effect here.
    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count + 1,
        phases=[Phase.generate],
        backend="hypothesis",
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )
    @hypothesis.given(strategy)
    def collect(problem: Problem) -> None:
        drawn.append(problem)

    collect()
    return drawn[1:]  # the first is always the simplest, whatever the seed
