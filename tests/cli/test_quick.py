"""The quick reader takes every well-formed command, and reads it as typer does."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.main import get_command

from helpers import run
from offloadarch import OffloadArchError
from offloadarch.cli import app, commands
from offloadarch.commands import options

TYPER = get_command(app.app)
_VALUES = ["cdna", "a b", "json", "JSON", "cmake", "fold", "keep", "4", "--strict", "-O2", "", "-", "--", "x=y"]


def arguments_of(name):
    declared = options.typed_options(commands.table(name))
    flags = [flag for key, option in declared.items() for flag in options.flags_of(key, option)]
    flag, value = st.sampled_from([*flags, "--form"]), st.sampled_from(_VALUES)
    attached = st.builds("{}{}{}".format, flag, st.sampled_from(["=", ""]), value)
    parts = st.one_of(st.tuples(flag), st.tuples(value), st.tuples(flag, value), st.tuples(attached))
    start = st.sampled_from([[], ["cmake"], ["cmake", "-o", "x"] if name.startswith("emit") else ["all"]])
    return st.builds(lambda first, parts: [*first, *sum(parts, ())], start, st.lists(parts, max_size=3))


def request_from(name, read):
    try:
        return options.make_request(commands.table(name), read())
    except Exception as error:
        assert isinstance(error, OffloadArchError) or hasattr(error, "format_message")
        return "refused"


@pytest.mark.parametrize("name", commands.TABLES)
@settings(max_examples=60)
@given(data=st.data())
def test_both_readings_are_equal(name, data):
    arguments = data.draw(arguments_of(name))
    quick = request_from(name, lambda: options.read(commands.table(name), arguments))
    assert quick == request_from(name, lambda: TYPER([*name.split(), *arguments], standalone_mode=False)[1])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["a", "--fax"], "'--fax' is not an option. They are --targets, --like, --fix"),
        (["a", "--fix=1"], "'--fix' takes no value."),
        (["a", "-I"], "'-I' needs a value."),
        (["a", "-jx"], "'-j' takes a number."),
        (["a", "--format", "xml"], "'--format' takes one of text, json, sarif, github."),
        (["--fix"], "'paths' must be given."),
    ],
)
def test_a_mistake_is_named(arguments, complaint):
    with pytest.raises(OffloadArchError) as caught:
        options.read(commands.table("audit"), arguments)
    assert str(caught.value).startswith(complaint)


def imports_of(*arguments):
    said = run(sys.executable, "-X", "importtime", "-m", "offloadarch", *arguments, status=None).stderr
    return {line.rpartition("| ")[2].strip() for line in said.splitlines() if line.startswith("import time:")}


@pytest.mark.parametrize("arguments", [["resolve", "cdna3"], ["detect"], ["run", "cdna3", "--", "true"]])
def test_it_starts_neither_typer_nor_a_process(arguments, monkeypatch):
    monkeypatch.setenv("CCACHE_NAMESPACE", "")  # or else `run` asks ccache for it
    assert imports_of(*arguments) & {"offloadarch.cli", "typer", "subprocess"} == {"offloadarch.cli"}


def test_only_help_and_mistakes_need_typer(tmp_path):
    assert "typer" not in imports_of("emit", "headers", f"-o{tmp_path}")
    assert "typer" in imports_of("emit", "headers")
