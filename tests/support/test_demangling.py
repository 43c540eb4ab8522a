"""Symbols as C++ spells them."""

import pytest

from helpers import tool
from offloadarch.support.demangling import bare_name, demangle


def test_a_symbol_that_is_not_mangled_stays():
    tool("llvm-cxxfilt-22")
    assert demangle(["_Z1kPi", "a b.hip", "k"]) == {"_Z1kPi": "k(int*)", "a b.hip": "a b.hip", "k": "k"}


def test_with_no_demangler_a_symbol_is_its_own_name(monkeypatch):
    monkeypatch.setenv("PATH", "/none")
    assert demangle(["_Z1kPi"]) == {"_Z1kPi": "_Z1kPi"}


@pytest.mark.parametrize(
    "name",
    [
        "ns::f(int)",
        "void ns::(anonymous namespace)::f<1>(int)",
        "std::enable_if<(8 > 0) && has<int>::value, void>::type ns::f<int, 8>(int*)",
    ],
)
def test_bare_name(name):
    assert bare_name(name) == "ns::f"
