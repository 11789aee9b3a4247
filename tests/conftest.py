import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(params=["cython", "numpy"], scope="session")
def backend(request):
    return request.param
