"""The words in which a model of one's own is declared. examples/t_test.py is a whole one."""

from refimpl.estimation.fit import ExactFit
from refimpl.judge.error_model import ErrorModel, Standard
from refimpl.judge.interval import Interval
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities, drafted
from refimpl.spec.model import Model, Topic
from refimpl.spec.problem import Array, Problem, argument, row_weights
from refimpl.spec.quantities import Quantity, Shape
from refimpl.spec.regression import Regression

__all__ = [
    "Array", "Capabilities", "ErrorModel", "ExactFit", "Interval", "Model", "Probes", "Problem",
    "Quantity", "Regression", "Shape", "Standard", "Topic", "argument", "drafted", "row_weights",
]  # fmt: skip
