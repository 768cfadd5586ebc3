"""Damaged input for each of refimpl's readers, and the use that the product makes of it.

A use may end in a result or a `RefimplError`. Anything else is a fault.
"""

import copy
import io
import json
import re
import sys
import tempfile
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from rich.console import Console

import refimpl
from refimpl.cli.options import as_json
from refimpl.data.formula.functions import FUNCTIONS
from refimpl.gate.baseline import Baseline
from refimpl.gate.cases import save_case, saved_checks
from refimpl.gate.replay import Example, Replay
from refimpl.gate.run import run
from refimpl.gate.selection import select
from refimpl.judge.findings import finding, group
from refimpl.judge.session import Session
from refimpl.report import formats, text
from refimpl.report.artifacts import write_artifacts
from refimpl.report.doctor import Doctor
from refimpl.report.document import document
from refimpl.report.terminal import show_run
from refimpl.spec.errors import RefimplError
from refimpl.spec.model import MODELS
from refimpl.targets.command import CommandTarget
from refimpl.targets.loading import load_target
from refimpl.targets.remote import Timeouts
from tests.libraries.catalog import FAULTY, SOUND

pick = st.sampled_from


@st.composite
def spliced(draw, whole, insertions):
    """Text or bytes with a stretch cut out, replaced or repeated, or with the end cut off."""
    whole = draw(whole)
    start = draw(st.integers(0, len(whole)))
    end = start + draw(pick([0, 1, 3, 12, len(whole)]))
    middle = draw(insertions | pick([0, 2, 30, 3000]).map(whole[start:end][:12].__mul__))
    return whole[:start] + middle + whole[end:]


# Formulas

DATA = {
    "y": [2.5, 3, 6.5, 5, 9.5, 8, 14, 11.5],
    "x": [0.5, -2, 3, 0, 5, 6.25, 7, 9],
    "n": [2, 7, 1, 8, 2, 8, 0, 5],
    "d": [Decimal(k * k) / 10 for k in range(8)],
    "gap": [1.0, None, 3, 2, 8, 4, 7, 5],
    "f": list("abcabcab"),
    "b": [True, False] * 4,
    "day": np.arange(8).astype("datetime64[D]"),
}
_NUMBERS = ["0", "1", "2", "3", "-1", "0.5", "1.1", "2L", "1.5L", "99", "2000", "16000"]
_NUMBERS += ["1e5", "1e9", "1e18", "1e19", "1e308", "1e-320", "1e999999"]
_ATOMS = [*_NUMBERS, "9" * 5000, "0." + "3" * 5000, "NA", "Inf", "TRUE", "pi", ".", "sum", "c()"]
_ATOMS += ["'a'", "''", "'2020-02-30'", "`no such`", "1:3", "1:8", "cbind(x, n)", "poly(x, 2)"]
_OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "%/%", "==", "<", "&", "|"]
_KEYWORDS = ["base", "digits", "na.rm", "degree", "raw", "center", "scale", "levels", "labels"]
_KEYWORDS += ["ordered", "ref", "breaks", "include.lowest", "right", "dig.lab", "x"]
_columns = pick(list(DATA))


def _compounds(inner):
    argument = inner | st.builds("{} = {}".format, pick(_KEYWORDS), inner)
    others = st.lists(argument.map(", ".__add__), max_size=2).map("".join)
    binary = st.builds("{} {} {}".format, inner, pick(_OPERATORS), inner)
    return st.one_of(
        st.builds("{}({}{})".format, pick(sorted(FUNCTIONS)), _columns | inner, others),
        st.builds(str.format, pick(["{}", "({})", "I({})", "-{}", "!{}"]), binary | inner),
    )


_expressions = _compounds(st.recursive(_columns | pick(_ATOMS), _compounds, max_leaves=4))
_grammatical = st.builds("{} ~ {}".format, st.just("y") | st.just("y") | _expressions, _expressions)
_nested = st.builds(
    lambda ends, depth, core: f"y ~ I({ends[0] * depth}{core}{ends[1] * depth})",
    pick(
        [("(", ")"), ("-", ""), ("exp(", ")"), ("n^", ""), ("(", ")^9"), ("n|n&n<n+n*n%%n:(", ")")]
    ),
    pick([5, 22, 23, 24, 1000]),
    _columns,
)
_long = st.builds(
    lambda form, operator, operand, count: form.format(operator.join([operand] * count)),
    pick(["y ~ {}", "y ~ I({})", "y ~ ({})^1e9", "y ~ cbind({})"]),
    pick([*_OPERATORS, ","]),
    _columns | pick([".", "(x+n+f+b)", "1e308", "n^5000", "d^999", "poly(x,3)"]),
    pick([12, 300, 5000]),
)
formulas = st.one_of(
    _grammatical,
    st.builds("y ~ {}".format, _expressions),
    spliced(_grammatical, st.text(max_size=2) | pick([*"()`'\"\\~,=\0\n\ud800²٣"])),
    _nested | _long,
)


def use_formula(formula, _folder):
    fit = refimpl.lm(formula, DATA)
    repr(fit), fit.coef


# JSON

_DEEP = "[" * 900 + "]" * 900  # within what the JSON parser reads
_JSON_TEXTS = [
    *["null", "true", "false", "0", "-1", "1", "2", "2.5"],
    *["1e308", "-1e308", "5e-324", "1e999", "NaN", "-Infinity"],
    *['""', '"x"', '"NaN"', '"Inf"', '"1"'],
    *['"[/red]"', '"\\ud800"', '"\\u0000\\u001b[2J"', '"*"', '"lm"', '"pass"'],
    *["[]", "[[]]", "[null]", '["x"]', "[1]", "[1,2]"],
    *["[[1],[2,3]]", "[[1,2],[3,4]]", "[{}]", "{}", '{"a":[]}'],
    *("9" * 30, "9" * 400, "9" * 5000, json.dumps("x" * 100_000), _DEEP, "[" * 100_000),
]


def _places(value, path=()):
    """The path to each part of a document; the middle of a long collection adds nothing."""
    if isinstance(value, dict | list):
        keys = list(value) if isinstance(value, dict) else list(range(len(value)))
        for key in keys[:1] + keys[1:][-1:] if isinstance(value, list) or len(keys) > 20 else keys:
            yield (*path, key)
            yield from _places(value[key], (*path, key))


@st.composite
def _edited(draw, documents):
    content, texts = copy.deepcopy(draw(documents)), []
    for _ in range(draw(pick([1, 1, 1, 2]))):
        *path, key = draw(pick(list(_places(content))))
        parent = content
        for part in path:
            parent = parent[part]
        edit = draw(pick(["replace"] * 5 + ["remove", "wrap", "copy"]))
        if edit == "replace":
            parent[key] = f"@{len(texts)}"
            texts.append(draw(pick(_JSON_TEXTS)))
        elif edit == "remove":
            del parent[key]
        elif edit == "wrap":
            parent[key] = [parent[key]]
        elif isinstance(parent, list):
            parent.append(parent[key])
        else:
            parent[draw(pick(["", "x", "lm.x", "[/red]", "\ud800", "weights"]))] = parent[key]
    return re.sub(r'"@(\d)"', lambda found: texts[int(found[1])], json.dumps(content)).encode()


def damaged(documents):
    whole = documents.map(lambda content: json.dumps(content).encode())
    noise = st.binary(max_size=3) | pick([b"\xff", b"\xed\xa0\x80", b"\xef\xbb\xbf", b"\n", b"\0"])
    return pick([_edited(documents)] * 6 + [spliced(whole, noise)]).flatmap(lambda chosen: chosen)


def _report(outcome, folder):
    directions = write_artifacts(outcome.findings, outcome.session.target, folder / "out")
    content = document(outcome, directions)
    for render in (as_json, formats.junit, formats.markdown, formats.html):
        render(content)
    show_run(outcome, Console(file=io.StringIO()), directions, True)


def _written(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


def _content_of(write):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "file.json"))
        return json.loads(path.read_bytes())


# The protocol

HELLO = {"id": 0, "name": "mock", "version": "1", "models": {"lm": ["weights"]}}
HELLO |= {"conventions": {"weights": "precision"}, "precision": "float64", "max_predictors": 1}
_VALUES = {"coef": [0.75, 1.5], "rank": 2, "rss": 9.5, "vcov": [[1, 0], [0, 1]], "hat": [0.25] * 8}
REPLY = {"id": "@ID", "values": _VALUES, "warnings": ["careful"]}
_REPLIES = [REPLY, REPLY, {"id": "@ID", "error": "no"}, {"id": "@ID", "unsupported": "no"}]
_ends = pick([b"\n"] * 9 + [b"\r\n", b"\n\n", b""])


def line(content):
    return json.dumps(content).encode() + b"\n"


conversations = st.one_of(
    st.tuples(st.builds(bytes.__add__, damaged(st.just(HELLO)), _ends), st.just(line(REPLY))),
    st.tuples(st.just(line(HELLO)), st.builds(bytes.__add__, damaged(pick(_REPLIES)), _ends)),
)


def scripted(conversation, folder):
    files = [
        _written(folder, name, said.replace(b'"@ID"', b"@ID"))
        for name, said in zip(("hello", "reply"), conversation, strict=True)
    ]
    program = Path(__file__).with_name("scripted_child.py")
    return CommandTarget([sys.executable, "-IS", *map(str, (program, *files))], Timeouts(5, 5))


def use_conversation(conversation, folder):
    save_case(folder / "case.json", MODELS["lm"].probes.plain[0], "a line")
    with scripted(conversation, folder) as target:
        _report(run(Session(target), saved_checks(folder)), folder)
        list(Doctor(target).lines())


# Baselines, replay files and saved cases

_ONLY = ["lm.exact-se-hc1"]


def _faulty_session(profile="quick", seed=0):
    return Session(load_target(FAULTY["hc1-counts-aliased-columns"]), profile, seed)


@cache
def baseline():
    outcome = run(_faulty_session(), select(only=_ONLY), record=True)
    assert outcome.findings
    recorded = outcome.baseline()
    return _content_of(lambda path: recorded.write(path, "adapter.py"))


def use_baseline(content, folder):
    old = Baseline.read(_written(folder, "baseline.json", content))
    session = _faulty_session(old.profile, old.seed)
    checks = select(only=_ONLY) + select(baseline=old)[len(select()) :]
    outcome = run(session, checks, baseline=old)
    _report(outcome, folder)
    outcome.baseline(old).write(folder / "new.json", "")


@cache
def _sound_session():
    """One for all files, since its first contact with a model costs more than a case."""
    fits = {m: getattr(s, m) for s in SOUND.values() for m in MODELS if getattr(s, m, None)}
    fits |= {"lm": SOUND["pivoted-qr"].lm, "cor": SOUND["two-pass-cor"].cor}
    return Session(load_target(SimpleNamespace(**fits)))


@cache
def case(model):
    """With every optional argument written out."""
    problem = MODELS[model].probes.plain[0]
    content = _content_of(lambda path: save_case(path, problem, "a probe"))
    extra = {"weights": [1, 2] * 4, "cluster": [0, 1, 2, 3] * 2, "new_X": [[2.5]]}
    content["args"] |= {name: extra.get(name, value) for name, value in problem.optional().items()}
    return content


def use_case(content, folder):
    _written(folder, "case.json", content)
    _report(run(_sound_session(), saved_checks(folder)), folder)


@cache
def replay(model):
    check = next(check for check in select([model]) if check.refits or model == "bma")
    stored = Replay(
        Example(check.id, 3, MODELS[model].probes.plain[0]), "adapter.py", {"weights": "precision"}
    )
    return _content_of(lambda path: stored.write(path, "wrong")) | {"args": case(model)["args"]}


def use_replay(content, folder):
    stored, session = Replay.read(_written(folder, "replay.json", content)), _sound_session()
    session.target.conventions.updated(stored.conventions)
    result = stored.example.judged(session, select(only=[stored.example.check])[0], stored.before)
    for each in group([result]):
        text.body(finding(session, each, shrink=False))


class Reader(NamedTuple):
    inputs: st.SearchStrategy
    use: Callable
    examples: int  # in the quick campaign

    def ending(self, given):
        """How the use ended: "accepted", or "refused" with a message."""
        with tempfile.TemporaryDirectory() as folder:
            try:
                self.use(given, Path(folder))
            except RefimplError as error:
                if not str(error):
                    raise
                return "refused"
        return "accepted"


READERS = {
    "formula": Reader(formulas, use_formula, 200),
    "protocol": Reader(conversations, use_conversation, 20),
    "baseline": Reader(damaged(st.builds(baseline)), use_baseline, 25),
    "case": Reader(damaged(pick(list(MODELS)).map(case)), use_case, 100),
    "replay": Reader(damaged(pick(list(MODELS)).map(replay)), use_replay, 100),
}
