import pytest

from helpers import oldest, tool


@pytest.fixture(params=["newest", pytest.param("1.1", marks=pytest.mark.slow)])
def meson(request):
    return tool("meson") if request.param == "newest" else oldest("meson")
