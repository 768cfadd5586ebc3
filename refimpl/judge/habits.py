"""What a target does on the plainest problems, by which its other answers are read."""

from typing import NamedTuple

from refimpl.contract.conventions import Conventions
from refimpl.judge.strategies import Reach


class Habits(NamedTuple):
    conventions: Conventions = Conventions()  # declared or inferred
    routine_warnings: frozenset[str] = frozenset()
    reach: Reach = Reach(frozenset())


UNPROBED = Habits()
