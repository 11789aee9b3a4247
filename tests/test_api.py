"""What mypy cannot check: the stub against the compiled core, the schema, and the imports."""

import ast
import inspect
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import linclass
from linclass._compiled import compiled
from linclass._storage import schema

STUB = ast.parse((Path(linclass.__file__).parent / "_core.pyi").read_text())
DECLARED = {
    node.name: [argument.arg for argument in node.args.args]
    for node in STUB.body
    if isinstance(node, ast.FunctionDef)
}


@pytest.mark.parametrize("name", DECLARED)
def test_the_stub_matches_the_compiled_core(name):
    assert list(inspect.signature(getattr(compiled, name)).parameters) == DECLARED[name]


def test_the_schema_saves_every_counter_and_statistic():
    assert set(schema.COUNTERS) == set(compiled.COUNTERS)
    assert set(schema.SCALING) == set(compiled.SCALING_LINES)


def test_no_modules_import_each_other():
    root, imports = Path(linclass.__file__).parent, {}
    for path in set(root.rglob("*.py")) - set(root.rglob("__init__.py")):
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        name = ".".join(path.relative_to(root.parent).with_suffix("").parts)
        imports[name] = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert set(TopologicalSorter(imports).static_order()) >= set(imports)
