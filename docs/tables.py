"""Rewrites the docs' tables that follow the code: `uv run python docs/tables.py`."""

import re
from pathlib import Path

from refimpl.contract.conventions import TOPICS
from refimpl.contract.glossary import GLOSSARY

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


def refreshed(text):
    def fill(match):
        return f"{match[1]}{conventions() if match[2] == 'conventions' else quantities(match[2])}"

    return re.sub(r"(<!-- table: (\w+) -->\n)(?:\|.*\n)*", fill, text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        page.write_text(refreshed(page.read_text()))
