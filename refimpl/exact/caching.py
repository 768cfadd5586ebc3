"""Keeps a method's results with its object."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


class _Results(dict[tuple[Any, ...], Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        """Balls cannot be pickled, so a copy starts empty."""
        return _Results, ()


def cached_method(latest: int | None = None) -> Callable[[Method], Method]:
    """For hashable, positional arguments. With `latest`, only so many results are kept."""

    def decorate(method: Method) -> Method:
        attribute = f"_results_of_{method.__name__}"

        @wraps(method)
        def cached(self: Any, *arguments: Any) -> Any:
            results = vars(self).get(attribute) or vars(self).setdefault(attribute, _Results())
            result = results.get(arguments, results)
            if result is results:
                result = results[arguments] = method(self, *arguments)
                for oldest in list(results)[:-latest] if latest else ():
                    results.pop(oldest, None)
            return result

        return cast(Method, cached)

    return decorate
