"""A formula applied to batches: as few passes as give exactly the sums of the whole data."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from refimpl.data.batches.cells import BatchFrame, is_recodable
from refimpl.data.batches.column_types import Types, common_type
from refimpl.data.batches.sources import Batches, BatchPosition, Partitions
from refimpl.data.batches.summed import NeedsSecondPass, SummedData
from refimpl.data.batches.sums import BatchSums, Checksum, Chosen, Plan, Representatives, summarise
from refimpl.data.formula.design import Design, build
from refimpl.data.formula.frame import Frame
from refimpl.data.formula.matrix import model_matrix
from refimpl.data.formula.model_frame import no_rows_left
from refimpl.data.formula.values import Array, rows_named
from refimpl.estimation.linear_data import INTERCEPT_NAME, ModelRows
from refimpl.spec.errors import InputError

T = TypeVar("T")


class Stream:
    """`design` has the columns, levels and names of the whole data, from a few of its rows."""

    def __init__(self, plan: Plan, batches: Batches) -> None:
        self.plan, self.batches = plan, batches
        if isinstance(batches, Partitions):
            batches.refuse_stringified(plan.parse(batches.names).unconverted())
        found = self._summarise(plan)
        if (parsed := found.parsed) is None:
            raise InputError("the data has no rows")
        self._checksum = found.checksum
        types = {
            name: common_type(name, {read.types[k] for read in found.batch_types})
            for k, name in enumerate(parsed.columns)
        }
        self._settled = replace(plan, types=types)
        misread = {name for read in found.batch_types for name in read.misread(parsed, types)}
        if misread:
            names = " and ".join(map(repr, sorted(misread)))
            found = self._reread(f"computing with {names}, whose type differs between batches,")
        if not found.n_kept:
            raise no_rows_left(found.n_selected, found.n_missing)

        self.design = _design(plan, parsed.names, types, found.representatives)
        self._settled = replace(self._settled, coding=self.design.coding)
        terms = zip(parsed.formula.terms, self.design.coding, strict=True)
        if rounding := [term.label for term, parts in terms if not is_recodable(parts)]:
            found = self._reread(f"the term {rounding[0]}, whose contrasts depend on every level,")
        self._found, self.n_dropped = found, found.n_dropped

    def data(self, response: int, tol: float | None) -> SummedData:
        design, found = self.design, self._found
        widths = [design.assign.count(term) for term in range(len(design.coding))]
        sums, rounded = found.sums.recoded(design.coding, widths, response)
        for j, column in enumerate(design.columns, 1):
            rounded[j] |= column.may_be_rounded
        names = [INTERCEPT_NAME, *(column.name for column in design.columns)]
        passes = partial(self._over_rows, response)
        return SummedData(names, sums, rounded, found.n_kept, found.weights, tol, passes)

    def rows(self) -> Array:
        """The rows of the whole data that the fit uses."""
        rows, first = [], 0
        for n_rows, kept in self._pass("listing the rows used", attrgetter("rows")):
            rows += [] if kept is None else [first + kept]
            first += n_rows
        return np.concatenate(rows)

    def require_repeatable(self, purpose: str) -> None:
        if not self.batches.repeatable:
            raise NeedsSecondPass(purpose)

    def _summarise(self, plan: Plan) -> BatchSums:
        work = partial(summarise, plan, not self.batches.repeatable)
        return self.batches.reduce(work, plan.columns, BatchSums.__add__)

    def _reread(self, purpose: str) -> BatchSums:
        self.require_repeatable(purpose)
        found = self._summarise(self._settled)
        self._require_same(found.checksum)
        return found

    def _over_rows(
        self, response: int, purpose: str, work: Callable[[ModelRows], T]
    ) -> Iterator[T]:
        coding = self.design.coding

        def on_rows(batch: BatchFrame) -> T:
            columns, y = model_matrix(coding, batch.values, batch.rows), batch.responses[response]
            return work(ModelRows(columns, y.values, batch.weights, batch.offset))

        return (result for _, result in self._pass(purpose, on_rows) if result is not None)

    def _pass(
        self, purpose: str, work: Callable[[BatchFrame], T]
    ) -> Iterator[tuple[int, T | None]]:
        self.require_repeatable(purpose)
        total, plan = Checksum(), self._settled

        def revisit(frame: Frame, place: BatchPosition) -> tuple[Checksum, T | None]:
            if not frame.n_rows:
                return Checksum(), None
            batch = BatchFrame(*plan.read(frame))
            return Checksum.of(batch.table, frame.n_rows), work(batch) if len(batch.rows) else None

        for checksum, result in self.batches.map(revisit, plan.columns):
            total += checksum
            yield checksum.n_rows, result
        self._require_same(total)

    def _require_same(self, checksum: Checksum) -> None:
        if checksum != self._checksum:
            before, now = self._checksum.n_rows, checksum.n_rows
            change = "other values" if before == now else f"{now:,} rows, not {before:,}"
            raise InputError(f"the batches changed since the first pass: they now hold {change}")


def _design(plan: Plan, columns: Sequence[str], types: Types, found: Chosen) -> Design:
    chosen: dict[Representatives, set[int]] = defaultdict(set)
    for sample, row in found.values():
        chosen[sample].add(row)
    samples = [(sample, np.array(sorted(rows))) for sample, rows in chosen.items()]
    samples.sort(key=lambda pair: pair[0].place.first_row or 0)
    names = [sample.place.row_name(int(at)) for sample, rows in samples for at in sample.rows[rows]]
    table: dict[str, Any] = {name: [None] * len(names) for name in columns}
    for name, common in types.items():
        table[name] = common.joined([sample.table[name].take(rows) for sample, rows in samples])
    with rows_named(names.__getitem__):
        return build(plan.formula, table, **plan.options, contrasts=plan.contrasts)
