"""Libraries to test the suite with: sound, faulty, and sound under another definition."""

import importlib
import pkgutil
import re

__all__ = ["CONVENTIONAL", "FAULTY", "SOUND"]


def _libraries(prefix):
    """An instance of each class in the modules so named, by its name in kebab case."""
    found = (module.name for module in pkgutil.iter_modules(__path__))
    modules = [importlib.import_module(f"{__name__}.{m}") for m in found if m.startswith(prefix)]
    return {
        re.sub(r"(?<!^)(?=[A-Z])", "-", name).lower(): cls()
        for module in modules
        for name, cls in vars(module).items()
        if isinstance(cls, type) and cls.__module__ == module.__name__ and name[0] != "_"
    }


SOUND, FAULTY, CONVENTIONAL = map(_libraries, ("sound", "faulty", "conventional"))
