"""The stub, the reference backend and the compiled core describe the same functions."""

import ast
import inspect
from pathlib import Path

import pytest

import linclass
from linclass import _core, _reference

STUB = ast.parse((Path(linclass.__file__).parent / "_core.pyi").read_text())
DECLARED = {
    node.name: [argument.arg for argument in node.args.args]
    for node in STUB.body
    if isinstance(node, ast.FunctionDef)
}


@pytest.mark.parametrize("name", DECLARED)
def test_the_stub_matches_the_compiled_core(name):
    assert list(inspect.signature(getattr(_core, name)).parameters) == DECLARED[name]


@pytest.mark.parametrize("name", _reference.__all__)
def test_the_reference_keeps_the_contract(name):
    required = [argument for argument in DECLARED[name] if argument != "mistaken"]
    assert list(inspect.signature(getattr(_reference, name)).parameters) == required
