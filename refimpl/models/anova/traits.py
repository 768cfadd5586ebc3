"""Layouts of one factor or two, balanced and not."""

import numpy as np

from refimpl.judge import designs, plain, responses
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Draft, Space, Span, Trait, setting
from refimpl.models.anova.spec import AnovaProblem
from refimpl.spec.problem import Problem

GROUPS = Trait(
    "more groups",
    0.8,
    {"a few groups": Span(3, 8), "tens of groups": Span(8, 40), "over 40 groups": Span(40, 120)},
    2,
    (14, 4, 0.6),
)
BLOCKS = Trait(
    "a second factor",
    0.55,
    {"two blocks": 2, "several blocks": Span(3, 13), "hundreds of cells": Span(16, 19)},
    1,
    (30, 30, 1),
    needs="block",
)
SS_TYPE = setting("ss_type", (1, 2, 3))
# Each gives the cells' relative sizes, from their groups and blocks.
BALANCE = Trait(
    "a regular layout",
    0.5,
    {
        "equal cells": lambda group, block: 1 + 0 * group,
        "proportional cells": lambda group, block: (1 + group % 3) * (1 + block % 2),
        "cells that are equal only in their margins": lambda group, block: (
            1 + 2 * ((group + block) % 2)
        ),
        "cells of a single row": "single",
    },
    odds=(2, 1, 1, 1),
)
_MOST_CELLS = 150


def _problem(draft: Draft) -> Problem:
    """Every cell is filled."""
    rng, n, blocks = draft.rng, designs.shape(draft)[0], int(draft[BLOCKS])
    groups = min(int(draft[GROUPS]), max(2, min(_MOST_CELLS, 1_000_000 // n) // blocks))
    if blocks >= 16:  # more cells than a byte holds
        groups, n = blocks + 1, 3 * blocks**2
    cells = np.arange(groups * blocks)
    if callable(draft[BALANCE]):
        sizes = draft[BALANCE](cells % groups, cells // groups)
        cell = np.repeat(cells, sizes * max(n // sizes.sum(), 1 + (sizes.max() == 1)))
    else:
        filled = (
            rng.random(max(2, n - len(cells))) ** draft.pick(1, 3)
            * len(cells)
            / (1 + bool(draft[BALANCE]))
        )
        cell = np.append(cells, filled.astype(np.int64))
    cell = rng.permutation(cell)
    y = responses.response(draft, rng.integers(-9, 10, len(cells))[cell] / 4)
    return AnovaProblem(y, cell % groups, cell // groups if blocks > 1 else None, draft[SS_TYPE])


SPACE = Space(
    _problem,
    (*designs.SIZE, *responses.RESPONSE, *responses.ARRANGEMENT, GROUPS, BLOCKS, SS_TYPE, BALANCE),
    long_share=0.6,
)
PROBES = Probes(
    [
        AnovaProblem(plain.Y, np.arange(8) % 3),
        AnovaProblem(plain.Y, np.arange(8) % 2, np.arange(8) // 5),
    ]
)
