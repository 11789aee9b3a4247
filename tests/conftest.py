from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import Phase, settings

# Shrinking a failure takes many seconds, so it waits for --hypothesis-profile=thorough.
settings.register_profile("thorough", max_examples=1000, deadline=None, database=None)
settings.register_profile(
    "quick",
    settings.get_profile("thorough"),
    max_examples=30,
    derandomize=True,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("quick")

# The test group leaves these peers out on the Pythons that they do not support.
PEERS = {"test_onnx.py": "skl2onnx", "test_river.py": "river"}
collect_ignore = [file for file, peer in PEERS.items() if not find_spec(peer)]


def pytest_addoption(parser):
    parser.addoption(
        "--cases", type=int, metavar="N", help="run at most N cases of each parametrized test"
    )
    parser.addoption(
        "--same-bits-as",
        type=Path,
        metavar="FILE",
        help="what `python tests/test_variants.py` printed on another build or machine",
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Under --cases, keep a sample of each test's cases, which is the same in every run."""
    limit = config.getoption("--cases")
    if limit is None:
        return
    cases = defaultdict(list)
    for item in items:
        cases[item.nodeid.partition("[")[0]].append(item)
    kept = set()
    for name, found in cases.items():
        kept.update(Random(name).sample(found, min(limit, len(found))))
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


@pytest.fixture(params=["cython", "numpy"], scope="session")
def backend(request):
    return request.param


@pytest.fixture(autouse=True)
def repeatable_fresh_seeds():
    """`random_state=None` still draws a new seed for each fit, but the same ones in every run."""
    np.random.seed(0)  # noqa: NPY002
