import pytest

from helpers import oldest, tool


@pytest.fixture(params=["newest", pytest.param("3.21", marks=pytest.mark.slow)])
def cmake(request):
    return tool("cmake") if request.param == "newest" else oldest("cmake")
