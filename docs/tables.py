"""Rewrites the docs' tables that follow the code: `uv run python docs/tables.py`."""

import re
from collections import defaultdict
from pathlib import Path

from refimpl.judge.policy import NO_ANSWER, UNBOUNDED
from refimpl.judge.trial import TRUTHS
from refimpl.spec.conventions import TOPICS
from refimpl.spec.quantities import GLOSSARY

DOCS = Path(__file__).parent


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        f"| {' | '.join(cell.replace('|', '&#124;') for cell in line)} |\n" for line in lines
    )


def quantities(model):
    return table(
        ["Name", "Shape", "Meaning", "In R", "Allowed error"],
        [
            [f"`{q.name}`", q.shape.value, q.meaning, f"`{q.r}`", q.bound or "propagated"]
            for q in GLOSSARY[model].values()
        ],
    )


def conventions():
    return table(
        ["Topic", "Choice", "Meaning"],
        [
            [f"`{name}`" if choice == topic.default else "", f"`{choice}`", meaning]
            for name, topic in TOPICS.items()
            for choice, meaning in topic.choices.items()
        ],
    )


def gaps():
    models = defaultdict(list)
    for model, bounds in TRUTHS.items():
        for gap in (NO_ANSWER, UNBOUNDED, *bounds.gaps):
            models[gap.when, gap.quantities, gap.reason].append(f"`{model}`")
    return table(
        ["Model", "When", "Outputs", "Why"],
        [
            ["all" if len(names) == len(TRUTHS) else ", ".join(names), when, f"`{outputs}`", why]
            for (when, outputs, why), names in models.items()
        ],
    )


def refreshed(text):
    def fill(match):
        special = {"conventions": conventions, "gaps": gaps}
        return match[1] + (special[match[2]]() if match[2] in special else quantities(match[2]))

    return re.sub(r"(<!-- table: (\w+) -->\n)(?:\|.*\n)*", fill, text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(refreshed(page.read_text()))
