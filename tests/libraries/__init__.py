"""Libraries to test the suite with: sound, faulty, and sound under another definition."""

import re

from . import (
    conventional,
    faulty_anova,
    faulty_cor,
    faulty_glm,
    faulty_lm,
    faulty_mvn,
    faulty_penalized,
    sound,
    sound_anova,
    sound_glm,
    sound_mvn,
    sound_penalized,
)

__all__ = ["CONVENTIONAL", "FAULTY", "SOUND"]


def _libraries(*modules):
    """An instance of each class that the modules define, by its name in kebab case."""
    return {
        re.sub(r"(?<!^)(?=[A-Z])", "-", name).lower(): cls()
        for module in modules
        for name, cls in vars(module).items()
        if isinstance(cls, type) and cls.__module__ == module.__name__ and name[0] != "_"
    }


SOUND = _libraries(sound, sound_glm, sound_anova, sound_mvn, sound_penalized)
FAULTY = _libraries(faulty_lm, faulty_glm, faulty_cor, faulty_anova, faulty_mvn, faulty_penalized)
CONVENTIONAL = _libraries(conventional)
