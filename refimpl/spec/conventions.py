"""A library's choices among the definitions on which sound libraries differ."""

from collections.abc import Mapping
from typing import NamedTuple

from refimpl.spec.errors import UsageError, unknown
from refimpl.spec.model import MODELS


class Conventions(NamedTuple):
    """A choice for every topic; those that are not R's are stored."""

    departures: frozenset[tuple[str, str]] = frozenset()

    def of(self, topic: str) -> str:
        return dict(self.departures).get(topic, MODELS.topics[topic].default)

    def updated(self, choices: Mapping[str, str]) -> "Conventions":
        for topic, choice in choices.items():
            if topic not in MODELS.topics:
                raise UsageError(unknown("convention", topic, MODELS.topics))
            if not isinstance(choice, str) or choice not in MODELS.topics[topic].choices:
                raise UsageError(
                    unknown(f"choice of {topic}", choice, MODELS.topics[topic].choices)
                )
        merged = dict(self.departures) | dict(choices)
        return Conventions(
            frozenset(c for c in merged.items() if c[1] != MODELS.topics[c[0]].default)
        )
