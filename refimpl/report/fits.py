"""A fit, as `refimpl fit` prints it and writes it."""

from typing import Any

from refimpl.display.table import Table
from refimpl.models.anova.comparison import anova
from refimpl.models.glm.fit import GlmFit
from refimpl.models.lm.multiple import MultipleFits
from refimpl.models.lm.streamed import StreamedFit
from refimpl.spec.errors import printable
from refimpl.spec.wire import encode


def fit_text(fit: Any, table: bool) -> str:
    if not table:
        return printable(fit.summary())
    fits = fit.values() if isinstance(fit, MultipleFits) else [fit]
    return printable("\n\n".join(str(anova(one)) for one in fits))


def fit_document(fit: Any, table: bool) -> dict[str, Any]:
    """Every quantity by its name in the glossary; for several responses, one document each."""
    if isinstance(fit, MultipleFits):
        return {"responses": {name: fit_document(one, table) for name, one in fit.items()}}
    document = {
        "names": fit.names,
        "formula": fit.source.formula,
        "n": fit.data.n,
        "n_dropped": fit.n_dropped,
    }
    if isinstance(fit, GlmFit):
        document |= {
            "family": fit.family,
            "link": fit.link,
            "exists": fit.exists,
            "diverging": fit.diverging,
        }
    omitted = fit.needing_rows() if isinstance(fit, StreamedFit) else []
    document |= {name: getattr(fit, name) for name in fit.quantities() if name not in omitted}
    document |= {"omitted": [*omitted, "rows"]} if omitted else {"rows": fit.source.rows}
    if table:
        document["anova"] = _by_column(anova(fit))
    return dict(encode(document))


def _by_column(table: Table) -> dict[str, Any]:
    return {"term": table.rows, **table}
