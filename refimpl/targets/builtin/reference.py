"""refimpl's own exact reference: a function for each model, with the signature of its problem."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from refimpl import __version__
from refimpl.exact.effort import Effort, TooMuchWork
from refimpl.spec.errors import InputError
from refimpl.spec.model import MODELS, Model

version = __version__


def __getattr__(name: str) -> Callable[..., dict[str, Any]]:
    if name not in MODELS:
        raise AttributeError(name)
    return _function(MODELS[name])


@cache
def _function(model: Model) -> Callable[..., dict[str, Any]]:
    def answer(*arguments: Any, **options: Any) -> dict[str, Any]:
        problem = model.problem(*arguments, **options)
        if complaint := problem.complaint():
            raise InputError(complaint)
        try:
            with Effort().limiting():
                return model.answer(problem)
        except TooMuchWork as error:
            raise NotImplementedError(error) from None

    vars(answer)["__signature__"] = inspect.signature(model.problem)
    answer.__name__ = model.name
    return answer
