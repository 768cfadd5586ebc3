"""Another library may make the processor flush subnormal numbers to zero."""

import ctypes
import platform
import shutil
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest

import refimpl
from refimpl.exact.columns import flushes_to_zero

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("gcc"), reason="needs gcc on x86-64"
)
FLUSH_TO_ZERO, DENORMALS_ARE_ZERO = 0x8000, 0x40
SOURCE = """#include <xmmintrin.h>
void set_flags(int flags) { _mm_setcsr((_mm_getcsr() & ~0x8040) | flags); }
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("flush") / "flags.so"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-xc", "-o", path, "-"], input=SOURCE.encode(), check=True
    )
    return ctypes.CDLL(str(path))


@pytest.fixture(params=[FLUSH_TO_ZERO, DENORMALS_ARE_ZERO, FLUSH_TO_ZERO | DENORMALS_ARE_ZERO])
def flushing(library, request):
    @contextmanager
    def mode():
        library.set_flags(request.param)
        try:
            assert flushes_to_zero()
            yield
        finally:
            library.set_flags(0)

    return mode


def data(x_unit=1.0, y_unit=1.0):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 300))
    return {"x": x * x_unit, "z": z, "y": np.exp((x + rng.normal(size=300)) / 4) * y_unit}


def values(fit, names):
    return [getattr(fit, name) for name in names.split()]


FITS = {
    "lm": lambda d: values(refimpl.lm("y ~ x + z", d), "coef vcov p_value residuals hat se_hc3"),
    "weighted": lambda d: values(refimpl.lm("z ~ x", d, "y"), "coef se log_lik cooks_distance"),
    "glm": lambda d: values(refimpl.glm("y ~ x + z", d, "gamma", "log"), "coef se fitted aic"),
    "rlm": lambda d: values(refimpl.rlm("y ~ x + z", d), "coef se residuals"),
    "ridge": lambda d: values(refimpl.ridge("y ~ x + z", d, 0.5), "coef fitted"),
    "cor": lambda d: values(refimpl.cor(d["x"], d["y"]), "r p_value cov"),
    "spearman": lambda d: values(refimpl.cor(d["x"], d["y"], "spearman"), "r"),
    "describe": lambda d: refimpl.describe(d).values(),
    "subsets": lambda d: values(refimpl.regsubsets("y ~ x + z", d), "rss bic"),
    "batches": lambda d: values(refimpl.lm("y ~ x + z", [d, d]), "coef se"),
}


def bits(arrays):
    return [np.asarray(array).tobytes() for array in arrays]


@pytest.mark.parametrize("model", FITS)
@pytest.mark.parametrize(
    "units", [(1, 1), (1e-240, 1), (1, 1e-155), (1e-240, 1e-240), (1e300, 1e-10)]
)
def test_other_data_give_the_same_bits(flushing, model, units):
    given = data(*units)
    expected = bits(FITS[model](given))
    with flushing():
        assert bits(FITS[model](given)) == expected


@pytest.mark.parametrize("model", FITS)
@pytest.mark.parametrize("units", [(1e-290, 1), (1, 1e-290), (1e-315, 1), (1, 1e-315)])
def test_tiny_data_are_refused(flushing, model, units):
    given = data(*units)
    with flushing(), pytest.raises(refimpl.InputError, match="flushes subnormal numbers"):
        FITS[model](given)


def test_subnormal_singles_are_refused(flushing):
    x = np.array([1, 2, 4], np.float32) * np.float32(1e-40)
    with flushing(), pytest.raises(refimpl.InputError, match="flushes subnormal numbers"):
        refimpl.lm_fit(x, [1, 3, 2])


def test_a_fit_from_before_refuses_to_read_its_tiny_rows(flushing):
    fit = refimpl.lm("y ~ x", data(1e-315, 1e-315))
    with flushing(), pytest.raises(refimpl.InputError, match="flushes subnormal numbers"):
        fit.residuals  # noqa: B018
