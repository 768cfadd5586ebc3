"""Python source that calls a target without refimpl, for a reproducer to start with."""

import ast
import inspect
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any


def by_import(function: Any, model: str) -> str:
    """Source that binds the model's name to a user's function."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    name = getattr(function, "__name__", "")
    if module is None or getattr(module, name, None) is not function:
        return f"{model} = ...  # the function under test"
    if module.__name__.startswith("refimpl.targets.builtin.") and name in vars(module):
        return inlined(module, name)
    return f"{_importing(module, name)}" + f" as {model}" * (name != model)


def with_defaults(caller: str, model: str, defaults: Mapping[str, Any]) -> str:
    """A reproducer passes only the options that are not at the contract's defaults."""
    if not defaults:
        return caller
    arguments = ", ".join(f"{name}={value!r}" for name, value in defaults.items())
    return f"from functools import partial\n{caller}\n\n{model} = partial({model}, {arguments})"


def _importing(module: ModuleType, name: str) -> str:
    """With the folder to import from, unless the module is installed."""
    path = Path(getattr(module, "__file__", None) or "")
    from_file = module.__name__.startswith("refimpl_target_")
    dotted = path.stem if from_file else module.__name__
    statement = f"from {dotted} import {name}"
    local = path.is_relative_to(Path.cwd()) and not path.is_relative_to(sys.prefix)
    if not (from_file or local):
        return statement
    folder = path.parents[dotted.count(".") + (path.stem == "__init__" != dotted)]
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    return f"import sys\n\nsys.path.insert(0, {str(folder)!r})\n{statement}"


def of_estimator(estimator: Any, adapter: ModuleType) -> str:
    kind = type(estimator)
    made = repr(estimator) if hasattr(estimator, "get_params") else f"{kind.__name__}()"
    return (
        f"{_importing(sys.modules[kind.__module__], kind.__name__)}\n"
        f"{inlined(adapter, 'fit_estimator')}\n\n\n"
        f"def lm(X, y, **options):\n    return fit_estimator({made}, X, y, **options)"
    )


def inlined(module: ModuleType, name: str) -> str:
    """One of refimpl's functions, after all that it needs, without type annotations."""
    imports: dict[str, None] = {}
    definitions: dict[str, None] = {}
    visited = set()

    def include(home: ModuleType, wanted: str) -> None:
        node = _top_level(home).get(wanted)
        if node is None or (home, wanted) in visited:
            return
        visited.add((home, wanted))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("refimpl"):
            include(sys.modules[node.module or ""], wanted)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            imports[ast.unparse(node)] = None
        else:
            for used in ast.walk(node):
                if isinstance(used, ast.Name):
                    include(home, used.id)
            definitions[ast.unparse(node)] = None

    include(module, name)
    return "\n\n\n".join(["\n".join(sorted(imports)), *definitions])


@cache
def _top_level(module: ModuleType) -> dict[str, ast.stmt]:
    """Each name of a module, with the statement that binds it alone."""
    found: dict[str, ast.stmt] = {}
    for node in _Unannotated().visit(ast.parse(inspect.getsource(module))).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                alone = (
                    ast.ImportFrom(node.module, [alias], 0)
                    if isinstance(node, ast.ImportFrom)
                    else ast.Import([alias])
                )
                found[alias.asname or alias.name.partition(".")[0]] = alone
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = node
        elif isinstance(node, ast.Assign):
            names = (
                part
                for target in node.targets
                for part in ast.walk(target)
                if isinstance(part, ast.Name)
            )
            found |= {part.id: node for part in names}
    return found


class _Unannotated(ast.NodeTransformer):
    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return node.value and ast.copy_location(ast.Assign([node.target], node.value), node)
