"""Layouts of one factor or two, balanced and not."""

import numpy as np
from hypothesis import strategies as st

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import VALUES, Capabilities, drafted
from refimpl.models.anova.spec import AnovaProblem
from refimpl.spec.problem import Problem


@st.composite
def anova_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    """Every cell is filled. The regime sets the size, the noise, the units and the origin."""
    draft = drafted(draw, regime, Capabilities(frozenset(), 1, capabilities.precision), seed)
    rng, blocks = draft.rng, 1
    groups = {"wide": 12, "over 32 columns": 34}.get(regime) or draft.choose([2, 3, 4, 7])
    if "block" in capabilities.options and groups < 34:
        blocks = draft.choose([2, 3] if draft.every_option else [1, 2, 3])
    if regime in ("patterns", "cell means") and "block" in capabilities.options:
        groups = blocks = draft.choose([2, 3, 4])
    cells = groups * blocks
    cell = np.arange(cells)
    if regime == "cell means":  # balanced, and in order
        cell = np.repeat(cell, 3)
    elif regime == "patterns":  # each factor alone looks balanced
        cell = rng.permutation(np.repeat(cell, 1 + 2 * (cell % groups == cell // groups)))
    else:
        cell = rng.permutation(np.append(cell, rng.integers(cells, size=len(draft.X) + 1)))
    errors = VALUES[draft.choose(["digits", "normal", "skewed"])](rng, len(cell))
    y = draft.signal * rng.integers(-9, 10, cells)[cell] + draft.noise * errors + draft.y_origin
    ss_type = draft.choose([1, 2, 3]) if "ss_type" in capabilities.options else 1
    return AnovaProblem(
        y * draft.y_unit, cell % groups, cell // groups if blocks > 1 else None, ss_type
    )


PROBES = Probes(
    [
        AnovaProblem(plain.Y, np.arange(8) % 3),
        AnovaProblem(plain.Y, np.arange(8) % 2, np.arange(8) // 5),
    ]
)
