"""Single precision input to a library that works in doubles."""

from refimpl.vocabulary import Claims, Data, Fit, assume, problems, relation, single_precision

ORDINARY = problems(ordinary=True)


def is_exact(fit: Fit, name: str) -> bool:
    return not any(claim.assess()[1] for claim in fit.exactness(name))


@relation("lm.float32-input-keeps-its-digits", over=ORDINARY, every=41)
@relation("cor.float32-input-keeps-its-digits", over=ORDINARY, every=41)
def float32_input_keeps_its_digits(fit: Fit, problem: Data) -> Claims:
    """An estimate that is right for float64 arrays is right, to single precision, for float32.

    A library may refuse float32.
    """
    name = problem.estimates[0]
    assume(is_exact(fit, name) and not fit.attempt(single_precision).refused)
    single = fit.refit(single_precision)
    assume(single.problem.ordinary)
    yield from single.exactness(name)
