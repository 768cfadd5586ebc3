"""Every quantity of the glossary equals its exact value."""

from functools import partial

from refimpl.contract.glossary import GLOSSARY
from refimpl.judge.check import oracle_id
from refimpl.judge.vocabulary import Claims, Data, Fit, oracle


def is_exact(name: str, fit: Fit, _: Data) -> Claims:
    return fit.exactness(name)


for model, quantities in GLOSSARY.items():
    for name, quantity in quantities.items():
        statement = f"{name} ({quantity.meaning}) equals the exact value."
        oracle(oracle_id(model, name), statement)(partial(is_exact, name))
