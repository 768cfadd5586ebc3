"""JUnit XML, Markdown and HTML, each made from a run's JSON document."""

from collections.abc import Mapping
from typing import Any


def junit(document: Mapping[str, Any]) -> str:
    raise NotImplementedError


def markdown(document: Mapping[str, Any]) -> str:
    raise NotImplementedError


def html(document: Mapping[str, Any]) -> str:
    raise NotImplementedError
