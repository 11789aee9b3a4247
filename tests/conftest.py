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
