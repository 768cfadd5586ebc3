"""Declaring a model. It is global, so each declaration has a process of its own."""

import pytest

from refimpl.spec.model import MODELS
from tests import ROOT

DECLARATION = """
from dataclasses import dataclass
from refimpl.spec.model import Model
from refimpl.spec.problem import Array, Problem, argument

@dataclass(frozen=True, eq=False)
class Sample(Problem):
    {argument}: Array = argument("n")

Model({name!r}, Sample, [], **dict.fromkeys({parts!r}.split()))
"""


@pytest.fixture
def declare(tmp_path):
    def write(file, name="mean", argument="y", parts="fit bounds traits probes"):
        (tmp_path / file).write_text(DECLARATION.format(name=name, argument=argument, parts=parts))
        return "--properties", file

    return write


def test_each_folder_declares_the_model_of_its_name_with_every_part():
    assert set(MODELS) == {spec.parent.name for spec in ROOT.glob("refimpl/models/*/spec.py")}
    for name, model in MODELS.items():
        assert (model.home, model.problem.model) == (f"refimpl.models.{name}.spec", name)
        assert all(map(callable, (model.fit, model.bounds, model.traits.build, model.answer)))
        assert set(model.problem.estimates) & set(model.quantities)


@pytest.mark.sampled(every=3)
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"parts": "fit traits"}, "the model mean lacks its bounds and probes"),
        ({"argument": "x"}, "the model mean needs an argument y with the axis n"),
        ({"name": "rlm"}, "two models have the name rlm"),
    ],
)
def test_a_faulty_declaration_is_refused(declare, cli, fault, message):
    result = cli("list", *declare("own.py", **fault))
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_two_files_may_not_declare_one_name(declare, cli):
    result = cli("list", *declare("one.py"), *declare("other.py"))
    assert (result.returncode, "two models have the name mean" in result.stderr) == (2, True)


def test_one_file_may_be_loaded_twice(declare, cli):
    result = cli("list", "--model", "mean", *declare("own.py"), "--properties", "./own.py")
    assert result.returncode == 0, result.stderr
