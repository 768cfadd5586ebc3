"""A run's traits are crossed, and its problems depend on the seed alone."""

from itertools import combinations

import numpy as np
import pytest

from refimpl.judge.designs import COLUMNS, ROWS
from refimpl.judge.examples import build, generate, recipes, traits_of
from refimpl.judge.traits import Capabilities
from refimpl.spec.model import MODELS


def everything(model, **limits):
    variants = tuple(key for key, _ in MODELS[model].probes.variants)
    return Capabilities(frozenset(MODELS[model].problem.optional()), variants=variants, **limits)


def test_a_default_run_of_lm_meets_every_pair_of_values_and_most_triples():
    traits = traits_of(MODELS["lm"].traits, everything("lm"), 200_000)
    drawn = list(recipes(traits, 2048, seed=5))
    values = np.array(
        [[["", *t.values].index(r.traits.get(t.name, [""])[0]) for t in traits] for r in drawn]
    )
    # The few problems of over 10,000 rows count as those of over 1,000.
    assert next(iter(traits)) is ROWS
    values[:, 0] = np.minimum(values[:, 0], list(ROWS.values).index("thousands of rows") + 1)
    sizes = values.max(axis=0) + 1

    def unmet(*columns):
        shape = sizes[list(columns)]
        return shape.prod() - len(set(np.ravel_multi_index(values[:, columns].T, shape)))

    order = list(traits)
    for j, k in combinations(range(len(order)), 2):
        impossible = (sizes[k] - 1) * (order[k].within is order[j])
        assert unmet(j, k) == impossible, (order[j].name, order[k].name)
    triples = list(combinations(range(len(order)), 3))[::7]
    assert sum(unmet(*each) for each in triples) < 0.4 * sum(sizes[[*t]].prod() for t in triples)


@pytest.mark.parametrize(("model", "least"), [("lm", 2000), ("glm", 600)])
def test_the_default_profile_has_many_distinct_problems_and_few_large_ones(model, least):
    problems = generate(model, everything(model), "ci", 0)
    rows = np.array([problem.n_rows for problem in problems])
    assert len({problem.key() for problem in problems}) >= least
    assert 100_000 < rows.max() <= 200_000
    assert 60 < max(problem.n_predictors for problem in problems) <= 100
    assert (rows >= 10_000).mean() < 0.03
    assert rows[:80].max() < 1000


def test_the_deep_profile_goes_on_to_millions_of_rows():
    traits = traits_of(MODELS["lm"].traits, everything("lm"), 2_500_000)
    lengths = [r.traits.get(ROWS.name, [""])[0] for r in recipes(traits, 12_000, seed=0)]
    assert 1 <= lengths.count("millions of rows") <= 3


@pytest.mark.parametrize("model", MODELS)
def test_recipes_make_valid_problems_within_a_targets_limits(model):
    limited = everything(model, max_predictors=2, precision="float32", max_rows=60)
    traits = traits_of(MODELS[model].traits, limited, 60)
    problems = [build(model, recipe, limited) for recipe in recipes(traits, 200, seed=1)]
    assert sum(problem is None for problem in problems) < 30
    assert all((problem.n_predictors or 0) <= 2 for problem in problems if problem)
    assert len({trait.name for trait in traits}) == len(traits)
    assert COLUMNS not in traits or traits[COLUMNS][-1] == 0


def test_the_seed_alone_fixes_the_problems():
    def keys(seed):
        return [p.key() for p in generate.__wrapped__("cor", everything("cor"), "quick", seed)]

    assert keys(3) == keys(3)
    assert set(keys(3)).isdisjoint(keys(4))
