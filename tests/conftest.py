from random import Random
from types import SimpleNamespace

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


@pytest.fixture(params=["cython", "numpy"], scope="session")
def backend(request):
    return request.param


@pytest.fixture(autouse=True)
def repeatable_fresh_seeds(monkeypatch):
    """`random_state=None` still draws a new seed for each fit, but the same ones in every run."""
    source = SimpleNamespace(urandom=Random(0).randbytes)
    monkeypatch.setattr("linclass._training.randomness.os", source)
