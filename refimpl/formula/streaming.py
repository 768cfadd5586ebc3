"""A formula applied to batches: as few passes as give exactly the sums of the whole data."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from refimpl.contract.errors import InputError
from refimpl.formula.batches import Batches, Partitions, Place
from refimpl.formula.cells import is_recodable
from refimpl.formula.column_types import ColumnType, common_type
from refimpl.formula.design import Design, build
from refimpl.formula.excerpt import Excerpt
from refimpl.formula.frame import Frame
from refimpl.formula.matrix import fill
from refimpl.formula.model_frame import no_rows_left
from refimpl.formula.survey import Model, Plan, Sample, Survey, Tally, survey
from refimpl.formula.values import Array, rows_named
from refimpl.models.lm_data import INTERCEPT_NAME, ModelRows
from refimpl.models.streamed import NeedsSecondPass, SummedData

T = TypeVar("T")


class Stream:
    """`design` has the columns, levels and names of the whole data, from a few of its rows."""

    def __init__(self, plan: Plan, batches: Batches) -> None:
        self.plan, self.batches = plan, batches
        if isinstance(batches, Partitions):
            batches.refuse_stringified(plan.model(batches.names).unconverted)
        found = self._survey(plan)
        if (model := found.model) is None:
            raise InputError("the data has no rows")
        self._tally = found.tally
        types = {
            name: common_type(name, {typing.types[k] for typing in found.typings})
            for k, name in enumerate(model.columns)
        }
        self._settled = replace(plan, types=types)
        misread = {name for typing in found.typings for name in typing.misread(model, types)}
        if misread:
            names = " and ".join(map(repr, sorted(misread)))
            found = self._again(f"computing with {names}, whose type differs between batches,")
        if not found.n_kept:
            raise no_rows_left(found.n_selected, found.n_missing)

        self.design = _design(plan, model, types, found)
        self._settled = replace(self._settled, layout=self.design.layout)
        terms = zip(model.formula.terms, self.design.layout, strict=True)
        if rounding := [term.label for term, parts in terms if not is_recodable(parts)]:
            found = self._again(f"the term {rounding[0]}, whose contrasts depend on every level,")
        self._found, self.n_dropped = found, found.n_dropped

    def data(self, response: int, tol: float | None) -> SummedData:
        design, found = self.design, self._found
        widths = [design.assign.count(term) for term in range(len(design.layout))]
        sums, rounded = found.sums.recoded(design.layout, widths, response)
        for j, column in enumerate(design.columns, 1):
            rounded[j] |= column.may_be_rounded
        names = [INTERCEPT_NAME, *(column.name for column in design.columns)]
        passes = partial(self._over_rows, response)
        return SummedData(names, sums, rounded, found.n_kept, found.weights, tol, passes)

    def rows(self) -> Array:
        """The rows of the whole data that the fit uses."""
        rows, first = [], 0
        for n_rows, kept in self._pass("listing the rows used", _rows_kept):
            rows += [] if kept is None else [first + kept]
            first += n_rows
        return np.concatenate(rows)

    @property
    def repeatable(self) -> bool:
        return self.batches.repeatable

    def require_repeatable(self, purpose: str) -> None:
        if not self.repeatable:
            raise NeedsSecondPass(purpose)

    def _survey(self, plan: Plan) -> Survey:
        work = partial(survey, plan, not self.repeatable)
        return self.batches.reduce(work, plan.columns, Survey.__add__)

    def _again(self, purpose: str) -> Survey:
        self.require_repeatable(purpose)
        found = self._survey(self._settled)
        self._require_same(found.tally)
        return found

    def _over_rows(
        self, response: int, purpose: str, work: Callable[[ModelRows], T]
    ) -> Iterator[T]:
        results = self._pass(purpose, partial(_on_model_rows, self._settled, response, work))
        return (result for _, result in results if result is not None)

    def _pass(self, purpose: str, work: Callable[[Excerpt], T]) -> Iterator[tuple[int, T | None]]:
        self.require_repeatable(purpose)
        total, plan = Tally(), self._settled
        for tally, result in self.batches.map(partial(_revisit, plan, work), plan.columns):
            total += tally
            yield tally.n_rows, result
        self._require_same(total)

    def _require_same(self, tally: Tally) -> None:
        if tally != self._tally:
            before, now = self._tally.n_rows, tally.n_rows
            change = "other values" if before == now else f"{now:,} rows, not {before:,}"
            raise InputError(f"the batches changed since the first pass: they now hold {change}")


def _revisit(
    plan: Plan, work: Callable[[Excerpt], T], frame: Frame, place: Place
) -> tuple[Tally, T | None]:
    if not frame.n_rows:
        return Tally(), None
    model, table = plan.read(frame)
    excerpt = model.excerpt(table)
    return Tally.of(table, frame.n_rows), work(excerpt) if len(excerpt.rows) else None


def _rows_kept(excerpt: Excerpt) -> Array:
    return excerpt.rows


def _on_model_rows(
    plan: Plan, response: int, work: Callable[[ModelRows], T], excerpt: Excerpt
) -> T:
    assert plan.layout is not None
    columns = [each for block in fill(plan.layout, excerpt.values, excerpt.rows) for each in block]
    y = excerpt.responses[response].values
    return work(ModelRows(columns, y, excerpt.weights, excerpt.offset))


def _design(plan: Plan, model: Model, types: dict[str, ColumnType], found: Survey) -> Design:
    chosen: dict[Sample, set[int]] = defaultdict(set)
    for sample, row in found.witnesses.values():
        chosen[sample].add(row)
    samples = [(sample, np.array(sorted(rows))) for sample, rows in chosen.items()]
    samples.sort(key=lambda pair: pair[0].place.first_row or 0)
    names = [sample.place.row_name(int(at)) for sample, rows in samples for at in sample.rows[rows]]
    table: dict[str, Any] = {name: [None] * len(names) for name in model.names}
    for name, common in types.items():
        table[name] = common.joined([sample.table[name].take(rows) for sample, rows in samples])
    with rows_named(names.__getitem__):
        return build(plan.formula, table, **plan.options, contrasts=plan.contrasts)
