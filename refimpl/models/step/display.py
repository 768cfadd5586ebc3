"""The record of a stepwise search, as R prints it."""

import math
from dataclasses import dataclass

from refimpl.display import numbers
from refimpl.display.table import Table, TestTable, wrapped_formula


@dataclass(frozen=True)
class Step:
    """A model on the path. `table` ranks its neighbours; it is None where none were compared."""

    change: str  # such as "- age"; empty at the start
    formula: str
    df_residual: int
    deviance: float
    criterion: float
    df: float  # the change in the residual degrees of freedom
    gain: float  # the size of the change in the deviance
    table: TestTable | None


class Path(tuple[Step, ...]):
    """Its printout is R's trace."""

    @property
    def anova(self) -> Table:
        """A row for each step. R: `step(fit)$anova`."""
        fields = {"Step": "change", "Df": "df", "Deviance": "gain", "Resid. Df": "df_residual"}
        fields |= {"Resid. Dev": "deviance", "AIC": "criterion"}
        return Table({name: [getattr(s, field) for s in self] for name, field in fields.items()})

    def __repr__(self) -> str:
        return "\n".join(map(_traced, self))


def _traced(step: Step) -> str:
    shown = round(step.criterion, 2) if math.isfinite(step.criterion) else step.criterion
    title = f"{'Step' if step.change else 'Start'}:  AIC={numbers.single(shown, 7)}"
    table = "\n" if step.table is None else f"{step.table!r}\n"
    return f"{title}\n{wrapped_formula(step.formula)}\n{table}"
