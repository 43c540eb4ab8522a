"""The fast path reads a command as typer does, or leaves it to typer."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.main import get_command

from helpers import run
from offloadarch import OffloadArchError
from offloadarch.cli import app, quick
from offloadarch.commands.detect import text as detect
from offloadarch.commands.doctor import text as doctor
from offloadarch.commands.env import text as steer
from offloadarch.commands.inspect import text as inspect
from offloadarch.commands.resolve import text as resolve

TYPER = get_command(app.app)
QUICK = ["resolve", "detect", "inspect", "run", "doctor"]
_VALUES = ["cdna", "a b", "json", "JSON", "table", "fold", "--strict", "-O2", "", "-", "--", "x=y"]


def arguments_of(name):
    flags = [flag for parameter in TYPER.commands[name].params for flag in parameter.opts if flag.startswith("-")]
    flag, value = st.sampled_from([*flags, "--form"]), st.sampled_from(_VALUES)
    parts = st.one_of(
        st.tuples(flag), st.tuples(value), st.tuples(flag, value), st.tuples(st.builds("{}={}".format, flag, value))
    )
    return st.lists(parts, max_size=3).map(lambda parts: [name, *(["all"] * (name != "detect")), *sum(parts, ())])


def call_of(action):
    with pytest.MonkeyPatch.context() as patch:
        calls = []
        patch.setattr(detect, "run", lambda form, physical=False, sysroot=None: calls.append((form, physical, sysroot)))
        for module in (resolve, inspect, steer, doctor):
            patch.setattr(module, "run", lambda *arguments, **options: calls.append((arguments, options)))
        try:
            action()
        except OffloadArchError as error:
            calls.append(str(error))
    return calls


@given(st.sampled_from(QUICK).flatmap(arguments_of))
def test_both_readings_are_equal(arguments):
    if quick.command(arguments):
        assert call_of(lambda: quick.command(arguments)()) == call_of(lambda: TYPER(arguments, standalone_mode=False))


@pytest.mark.parametrize("name", QUICK)
def test_it_knows_every_option(name):
    for parameter in TYPER.commands[name].params:
        if (flag := parameter.opts[0]).startswith("-"):
            value = {"--format": ["json"], "--generics": ["fold"]}.get(flag, [] if parameter.is_flag else ["x"])
            arguments = [name, *(["all"] * (name != "detect")), flag, *value, *(["--", "make"] * (name == "run"))]
            assert call_of(lambda a=arguments: quick.command(a)()) == call_of(
                lambda a=arguments: TYPER(a, standalone_mode=False)
            )


@pytest.mark.parametrize("arguments", [["resolve", "cdna3"], ["detect"], ["run", "cdna3", "--", "true"]])
def test_it_starts_neither_typer_nor_a_process(arguments):
    imports = run(sys.executable, "-X", "importtime", "-m", "offloadarch", *arguments, status=None).stderr
    assert "offloadarch.commands.load_catalog" in imports and "typer" not in imports and "subprocess" not in imports
