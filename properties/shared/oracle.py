"""Every quantity equals its exact value."""

from functools import partial

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    Problem,
    for_every_model,
    oracle,
    oracle_id,
    problems,
)


def is_exact(name: str, fit: Fit, _: Data) -> Claims:
    return fit.exactness(name)


@for_every_model
def declare(kind: type[Problem]) -> None:
    for name, quantity in kind.quantities.items():
        statement = f"{name} ({quantity.meaning}) equals the exact value."
        traits = {"over": problems(given=quantity.needs)} if quantity.needs else {}
        oracle(oracle_id(kind.model, name), statement, every=1, quantity=name, **traits)(
            partial(is_exact, name)
        )
