"""What `refimpl fit --diagnostics` adds to the text and to the JSON."""

from dataclasses import asdict
from typing import Any

from refimpl.models.diagnostics.display import Diagnostics
from refimpl.models.diagnostics.overview import diagnostics
from refimpl.models.lm.multiple import MultipleFits
from refimpl.spec.errors import printable
from refimpl.spec.wire import encode


class DiagnosticsReport:
    def __init__(self, fit: Any) -> None:
        fits = fit.items() if isinstance(fit, MultipleFits) else [(None, fit)]
        self._results = {name: diagnostics(one) for name, one in fits}

    def text(self) -> str:
        parts = (
            f"\n{result}" if name is None else f"\nResponse {name}:\n{result}"
            for name, result in self._results.items()
        )
        return printable("\n".join(parts))

    def added_to(self, document: dict[str, Any]) -> dict[str, Any]:
        for name, result in self._results.items():
            (document if name is None else document["responses"][name])["diagnostics"] = _json(
                result
            )
        return document


def _json(result: Diagnostics) -> Any:
    tests = {
        name: {key: value for key, value in asdict(test).items() if key != "symbol"}
        for name, test in result.tests.items()
    }
    tables = {"outliers": dict(result.outliers), "influential": dict(result.influential or {})}
    return encode({"tests": tests, **tables})
