"""The words in which a model of one's own is declared. examples/t_test.py is a whole one."""

from refimpl.estimation.fit import ExactFit
from refimpl.judge.error_model import ErrorModel, Standard
from refimpl.judge.interval import Interval
from refimpl.judge.probing import Probes
from refimpl.judge.responses import REGRESSION, table
from refimpl.judge.traits import Draft, Space, Span, Trait, setting
from refimpl.spec.model import Model, Topic
from refimpl.spec.problem import Array, Problem, argument, row_weights
from refimpl.spec.quantities import Quantity, Shape
from refimpl.spec.regression import Regression

__all__ = [
    "REGRESSION",
    "Array",
    "Draft",
    "ErrorModel",
    "ExactFit",
    "Interval",
    "Model",
    "Probes",
    "Problem",
    "Quantity",
    "Regression",
    "Shape",
    "Space",
    "Span",
    "Standard",
    "Topic",
    "Trait",
    "argument",
    "row_weights",
    "setting",
    "table",
]  # fmt: skip
