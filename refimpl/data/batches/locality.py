"""Finds what an expression needs beyond the row that it is computed for.

The estimates of `mean`, `scale` and `poly` are sums in floating point, as in R. They depend on the
order of the rows, so no pass over batches could reproduce them.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from refimpl.data.formula.column_functions import SUMMARIES
from refimpl.data.formula.evaluation import NeedsWholeColumn, Scope, blaming, matched
from refimpl.data.formula.frame import Frame
from refimpl.data.formula.functions import FUNCTIONS
from refimpl.data.formula.operators import is_true
from refimpl.data.formula.syntax import Call, Chain, Expression, Name, names_in, subexpressions
from refimpl.data.formula.values import Numbers, Value

_ROW_BY_ROW = {"x", "base", "test", "yes", "no", "object"}  # arguments that may be columns
_FACTORS = ("factor", "as.factor", "ordered", "as.ordered")
_CODES = ("as.numeric", "as.double", "as.integer")
_CONVERSIONS = (*_FACTORS, *_CODES, "relevel", "C", "as.character", "as.Date", "is.na")
_ORDERINGS = ("<", "<=", ">", ">=")


def _refusal(expression: Expression, remedy: str) -> NeedsWholeColumn:
    return NeedsWholeColumn(
        f"{expression.text} needs the whole column at once, so it cannot be fitted in batches; "
        f"{remedy}"
    )


@dataclass
class TypeSensitivity:
    """The columns whose type in the whole data can change a row's value, grouped by cause."""

    columns: Container[str]
    computed: set[str] = field(default_factory=set)  # in arithmetic, which rounds only for floats
    branches: set[str] = field(default_factory=set)  # in a branch of ifelse, which sets its type
    ranked: set[str] = field(default_factory=set)  # where the order of their levels matters

    def add(self, expression: Expression) -> None:
        """Refuses a variable that needs more of the other rows than their type."""
        if not isinstance(expression, Name):
            self.computed |= self._names(expression)
        for each in subexpressions(expression):
            if isinstance(each, Chain):
                self._add_chain(each)
            elif isinstance(each, Call) and each.function in FUNCTIONS and self._names(each):
                self._add_call(each)

    def _names(self, expression: Expression) -> set[str]:
        return {name for name in names_in(expression) if name in self.columns}

    def _add_chain(self, chain: Chain) -> None:
        for symbol, operand in chain.steps():
            if symbol in ("%in%", ":") and self._names(operand if symbol == "%in%" else chain):
                raise _refusal(chain, "list the values")
            if symbol in _ORDERINGS:
                for side in chain.operands:
                    self._add_ranked(side, chain)

    def _add_call(self, call: Call) -> None:
        function = call.function
        if function in SUMMARIES or function == "c":
            raise _refusal(call, "write its value as a number")
        with blaming(call.text):
            given = matched(call, call.operands)[1]
        for name, argument in given.items():
            if name not in _ROW_BY_ROW and function != "C" and self._names(argument):
                raise _refusal(call, f"give {name} as a constant")

        def constant(name: str) -> Value | None:
            return Scope(Frame({})).evaluate(given[name]) if name in given else None

        if function == "poly" and not _is_set(constant("raw")):
            raise _refusal(call, "with raw = TRUE it gives the same fitted values")
        if function == "scale" and any(_is_estimated(constant(n)) for n in ("center", "scale")):
            raise _refusal(call, "give center and scale as numbers")
        if function == "cut" and len(constant("breaks") or ()) == 1:
            raise _refusal(call, "list the breaks")
        if function in _FACTORS and "labels" in given and "levels" not in given:
            raise _refusal(call, "give levels beside labels")
        if function in _CODES:
            self._add_ranked(given["x"], call)
        if function == "ifelse":
            self.branches |= self._names(given["yes"]) | self._names(given["no"])

    def _add_ranked(self, value: Expression, reader: Expression) -> None:
        """If `value` is a factor, then `reader` depends on the order of its levels."""
        if isinstance(value, Name):
            self.ranked |= self._names(value)
        elif isinstance(value, Call) and self._names(value):
            if value.function in ("(", "+", "I", "offset"):
                self._add_ranked(value.operands[0], reader)
            elif value.function in (*_FACTORS, "relevel", "C") and (
                "levels" not in matched(value, value.operands)[1]
            ):
                raise _refusal(reader, "list the levels with factor(x, levels = )")


def _is_set(flag: Value | None) -> bool:
    return flag is not None and bool(is_true(flag).all())


def _is_estimated(parameter: Value | None) -> bool:
    return parameter is None or (
        isinstance(parameter, Numbers) and parameter.is_logical and _is_set(parameter)
    )


def unconverted_names(expression: Expression) -> Iterator[str]:
    """Its names, except where they are converted at once, as in factor(x)."""
    if isinstance(expression, Name):
        yield expression.name
    elif isinstance(expression, Call | Chain):
        converts = isinstance(expression, Call) and expression.function in _CONVERSIONS
        for operand in expression.operands:
            if not (converts and isinstance(operand, Name)):
                yield from unconverted_names(operand)


def sets_reference(expression: Expression) -> bool:
    """Whether it calls relevel, which may name a level that occurs only in rows left out."""
    return any(isinstance(e, Call) and e.function == "relevel" for e in subexpressions(expression))
