"""Every quantity of the glossary equals its exact value."""

from functools import partial

from refimpl.judge.check import oracle_id
from refimpl.spec.quantities import GLOSSARY
from refimpl.vocabulary import Claims, Data, Fit, oracle, problems


def is_exact(name: str, fit: Fit, _: Data) -> Claims:
    return fit.exactness(name)


for model, quantities in GLOSSARY.items():
    for name, quantity in quantities.items():
        statement = f"{name} ({quantity.meaning}) equals the exact value."
        traits = {"over": problems(given=quantity.needs)} if quantity.needs else {}
        oracle(oracle_id(model, name), statement, **traits)(partial(is_exact, name))
