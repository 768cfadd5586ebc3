"""A formula applied to one batch."""

import numpy as np

from refimpl.data.formula.evaluation import Scope
from refimpl.data.formula.factors import as_factor
from refimpl.data.formula.frame import Frame
from refimpl.data.formula.model_frame import KeptRows, Variables
from refimpl.data.formula.options import Options, satisfying
from refimpl.data.formula.syntax import Expression
from refimpl.data.formula.terms import Formula
from refimpl.data.formula.values import Factor, Numbers, Value


class BatchFrame:
    """The model frame of one batch. Its factors have only the levels that it happens to hold."""

    def __init__(
        self,
        formula: Formula,
        frame: Frame,
        weights: Expression | None,
        offset: Expression | None,
        subset: Expression | None,
    ) -> None:
        n_rows = frame.n_rows
        if n_rows == 1:  # A vector of length one would pass for a constant.
            frame = Frame({name: frame[name].take(np.zeros(2, np.intp)) for name in frame.names})
        scope = Scope(frame, is_batch=True)
        selected, n_undecided = np.arange(n_rows), 0
        if subset:
            selected, n_undecided = satisfying(scope.variable(subset).take(selected), n_rows)
        options = Options(frame, weights, offset, selected, n_undecided, {})
        self.variables = Variables(scope, options.variables(formula))
        self.rows = self.variables.complete(selected)
        self.n_selected = len(selected)
        self.n_dropped = len(selected) - len(self.rows) + n_undecided
        self.n_missing = {} if len(self.rows) else self.variables.count_missing(selected)
        if not len(self.rows):
            return
        kept = KeptRows(self.variables, self.rows)
        self.responses = kept.responses(formula.response)[0]
        self.values = {each.text: _categories(kept[each]) for each in formula.predictors}
        self.weights = kept.total([weights])
        self.offset = kept.total(options.offsets(formula))


def _categories(value: Value) -> Value:
    if isinstance(value, Factor) or (isinstance(value, Numbers) and value.is_logical):
        return as_factor(value).without_unused()
    return value
