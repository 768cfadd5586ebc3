"""Each rare fault is a real one: on its witness it differs from the sound library it extends."""

import numpy as np
import pytest
from libraries import FAULTY

from refimpl.spec.model import MODELS

WITNESSED = {name: library for name, library in FAULTY.items() if hasattr(library, "witness")}


@pytest.mark.parametrize("name", WITNESSED)
def test_the_witness_gets_a_materially_wrong_number(name):
    faulty = WITNESSED[name]
    sound = type(faulty).__base__()
    (model,) = (model for model in MODELS if getattr(sound, model, None))
    wrong, right = (getattr(library, model)(**faulty.witness) for library in (faulty, sound))
    assert not all(
        np.allclose(wrong[quantity], right[quantity], rtol=1e-4, atol=0, equal_nan=True)
        for quantity in right
    )
