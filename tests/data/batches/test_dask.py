"""A Dask data frame, reduced on a real cluster of processes on the loopback interface."""

import os
import signal
from datetime import date
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import refimpl
from refimpl.spec.errors import InputError

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

FORMULA, PARTITIONS = "y ~ g * x + I(k / 3) + z + total", 12


def partition(number):
    random, n = np.random.default_rng(number), 0 if number == 3 else 200
    frame = pd.DataFrame({name: random.normal(size=n) for name in "yxz"})
    levels = list("abc" if number == 7 else "bc")
    return frame.assign(
        total=frame["x"] + frame["z"],
        k=random.integers(1, 9, n) + (0.5 if number == 9 else 0),
        g=pd.array(random.choice(levels, n), "string"),
    )


def whole():
    return refimpl.lm(FORMULA, pd.concat(map(partition, range(PARTITIONS))), weights="k")


@pytest.mark.slow
def test_a_worker_killed_midway_changes_nothing(tmp_path):
    def fatal_once(number, partition=partition):
        with (tmp_path / "log").open("a") as log:
            print(os.getpid(), file=log)
        if number == PARTITIONS // 2 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return partition(number)

    data = dd.from_map(fatal_once, range(PARTITIONS), meta=partition(0)[:0], enforce_metadata=False)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster),
    ):
        fit, expected = refimpl.lm(FORMULA, data, weights="k"), whole()
        assert (fit.data.sums.entries == expected.data.sums.entries).all()
        assert fit.summary() == expected.summary()
        assert fit.aliased.sum() == 1
    readers = set((tmp_path / "log").read_text().split())
    assert {(tmp_path / "killed").read_text()} < readers
    assert str(os.getpid()) not in readers


def test_dask_without_a_cluster():
    data = dd.from_map(partition, range(PARTITIONS), meta=partition(0)[:0], enforce_metadata=False)
    fit, expected = refimpl.lm(FORMULA, data, weights="k"), whole()
    for name in ("coef", "log_lik", "residuals", "se_hc1"):
        np.testing.assert_array_equal(getattr(fit, name), getattr(expected, name))
    with pytest.raises(InputError, match=r"in partition \d+: log\(x\) is NaN in row"):
        refimpl.lm("y ~ log(x)", data)
    with pytest.raises(InputError, match="did you mean 'total'"):
        refimpl.lm("y ~ totl", data)


@pytest.mark.parametrize(
    "kind", [lambda k: Decimal(k) / 4, lambda k: Fraction(k, 3), lambda k: date(2024, 1, k), int]
)
def test_objects_that_dask_turned_into_text_are_not_fitted_as_a_factor(kind):
    x = pd.Series([None, *map(kind, [1, 2, 4, 7, 9])], dtype=object)
    frame = pd.DataFrame({"y": [1, 3, 2, 5, 4, 8], "x": x, "g": list("112a2a")})
    data = dd.from_pandas(frame, npartitions=2)
    for formula, subset in [("y ~ x", None), ("y ~ .", None), ("y ~ g", "x > 2")]:
        with pytest.raises(InputError, match=r"column 'x' is text.*convert-string"):
            refimpl.lm(formula, data, subset=subset)
    assert len(refimpl.lm("y ~ factor(x)", data).names) == 5
    assert refimpl.lm("y ~ g", data).names == ["(Intercept)", "g2", "ga"]
    with dask.config.set({"dataframe.convert-string": False}):
        data = dd.from_pandas(frame, npartitions=2)
    assert refimpl.lm("y ~ x", data).coef.tolist() == refimpl.lm("y ~ x", frame).coef.tolist()
