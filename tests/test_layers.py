"""Imports only go down, and everything that is compiled is known to the cache."""

import ast
import graphlib
from pathlib import Path

import fastcluster_id
from fastcluster_id.engine.cache import compiled_files

PACKAGE = Path(fastcluster_id.__file__).parent
LAYERS = [
    "exceptions extras helptext progress reference",
    "engine",
    "kernels",
    "passes",
    "inputs",
    "fields",
    "distributed filling matching storage summary",
    "reporting results",
    "algorithms",
    "steps validity",
    "metrics",
    "estimators plot tables",
    "__init__",
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


def imported_by(path):
    """The package's files that this one imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            source = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                places = source / alias.name, source
                files = (f for p in places for f in (p.with_suffix(".py"), p / "__init__.py"))
                yield next(file for file in files if file.exists())


IMPORTS = {path: set(imported_by(path)) for path in PACKAGE.rglob("*.py")}


def top(path):
    return path.relative_to(PACKAGE).with_suffix("").parts[0]


def test_imports_go_down_the_layers():
    upward = [
        (path, other)
        for path, others in IMPORTS.items()
        for other in others
        if top(other) != top(path) and LEVELS[top(other)] >= LEVELS[top(path)]
    ]
    assert not upward


def test_there_is_no_circle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(IMPORTS)


def test_compiled_files_are_hashed_and_import_only_each_other():
    compiled = set(compiled_files(PACKAGE))
    for path, others in IMPORTS.items():
        if path in compiled:
            assert others <= compiled, path
        else:
            lines = path.read_text(encoding="utf-8").splitlines()
            assert not {"@kernel", "@stage", "@inline"} & set(lines), path
