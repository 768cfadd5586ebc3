import numpy as np
import pytest

from refimpl import lm_fit
from refimpl.exact.effort import Effort, TooMuchWork


def test_only_the_work_within_a_limit_is_counted():
    X, y = np.arange(12.0).reshape(6, 2) ** 2, np.arange(6.0) % 4
    effort = Effort()
    effort.left = 10
    with effort.limiting(), pytest.raises(TooMuchWork):
        _ = lm_fit(X, y).hat
    assert lm_fit(X, y).hat.sum() == pytest.approx(3)
