"""Reads a well-formed `resolve`, `run`, `detect`, `inspect` or `doctor` without typer, which is slow to start.

Anything else, a mistake included, is left to typer. A property test checks that both read a command alike.
Each command's module is imported only when it is needed.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, get_args

_Action = Callable[[], None]
# What follows an option: nothing (bool), a text (str), a text each time that it is given (list), or one of some words.
_Kind = type | tuple[str, ...]

_REQUEST_OPTIONS: Mapping[str, _Kind] = {
    **dict.fromkeys(("offload_arch", "compiler_flag", "supported", "require", "fallback", "runs_on"), list),
    **dict.fromkeys(("skip_unsupported", "strict", "allow_empty"), bool),
    **dict.fromkeys(("compiler", "llvm", "rocm", "cuda"), str),
    "generics": ("keep", "expand", "fold"),
}


class _LeaveToTyper(Exception):
    """The arguments are not plainly well-formed."""


def command(arguments: Sequence[str]) -> _Action | None:
    """Return a function that runs the command, or None if typer has to read it."""
    readers = {"detect": _detect, "resolve": _resolve, "run": _run, "inspect": _inspect, "doctor": _doctor}
    if not arguments or arguments[0] not in readers:
        return None
    try:
        return readers[arguments[0]](arguments[1:])
    except _LeaveToTyper:
        return None


def _detect(arguments: Sequence[str]) -> _Action:
    from offloadarch.commands.detect import text as detect

    words, options = _read(arguments, {"format": get_args(detect.Format), "physical": bool, "sysroot": str})
    if words:
        raise _LeaveToTyper
    return partial(detect.run, options.pop("format", "lines"), **options)


def _resolve(arguments: Sequence[str]) -> _Action:
    from offloadarch.commands.resolve import text as resolve

    own_options: dict[str, _Kind] = {"for": str, "explain": bool, "compress": bool, "format": get_args(resolve.Format)}
    words, options = _read(arguments, {**_REQUEST_OPTIONS, **own_options})
    form, explain, tool = options.pop("format", "lines"), options.pop("explain", False), options.pop("for", None)
    return partial(resolve.run, resolve.request(words, **options), form, explain, tool=tool)


def _run(arguments: Sequence[str]) -> _Action:
    from offloadarch.commands.env import text as steer
    from offloadarch.commands.resolve import text as resolve

    if "--" not in arguments:
        raise _LeaveToTyper
    end = arguments.index("--")
    words, options = _read(arguments[:end], {**_REQUEST_OPTIONS, "for": str, "set": list, "verify": list})
    tool = options.pop("for", None)
    own_variables = options.pop("set", ())
    verify = options.pop("verify", ())
    return partial(steer.run, resolve.request(words, **options), tool, arguments[end + 1 :], own_variables, verify)


def _inspect(arguments: Sequence[str]) -> _Action:
    from offloadarch.commands.inspect import text as inspect
    from offloadarch.commands.inspect.command import InspectRequest
    from offloadarch.commands.resolve import text as resolve

    paths, options = _read(arguments, {"expect": list, "runs_on": list, "format": ("lines", "json", "table")})
    if not paths:
        raise _LeaveToTyper
    request = InspectRequest(tuple(paths), resolve.given(options.get("expect")), resolve.given(options.get("runs_on")))
    return partial(inspect.run, request, options.get("format", "lines"))


def _doctor(arguments: Sequence[str]) -> _Action:
    from offloadarch.commands.doctor import text as doctor
    from offloadarch.commands.doctor.request import DoctorRequest
    from offloadarch.commands.resolve import text as resolve

    kinds: dict[str, _Kind] = {"runs_on": list, "since": list, "ignore": list, "driver": str, "rocm": str}
    kinds |= {"strict": bool, "all": bool, "format": ("text", "json", "table", "markdown")}
    paths, options = _read(arguments, kinds)
    request = DoctorRequest(
        paths=tuple(paths),
        runs_on=resolve.given(options.get("runs_on")),
        driver=options.get("driver"),
        rocm=options.get("rocm"),
        strict=options.get("strict", False),
        ignore=tuple(options.get("ignore", ())),
        since=tuple(options.get("since", ())),
    )
    return partial(doctor.run, request, options.get("format", "text"), options.get("all", False))


def _read(arguments: Sequence[str], kinds: Mapping[str, _Kind]) -> tuple[list[str], dict[str, Any]]:
    """Return the arguments that are no options, and the value of each option that is given."""
    names = {"--" + name.replace("_", "-"): name for name in kinds}
    words: list[str] = []
    options: dict[str, Any] = {}
    remaining = iter(arguments)
    for argument in remaining:
        if not argument.startswith("-"):
            words.append(argument)
            continue
        flag, equals, attached = argument.partition("=")
        if flag not in names:
            raise _LeaveToTyper
        name = names[flag]
        if kinds[name] is bool and not equals:
            options[name] = True
        else:
            text = attached if equals else next(remaining, "")
            options[name] = _value(text, kinds[name], options.get(name, []))
    return words, options


def _value(text: str, kind: _Kind, earlier: list[str]) -> str | list[str]:
    if not text or kind is bool or (isinstance(kind, tuple) and text not in kind):
        raise _LeaveToTyper
    return [*earlier, text] if kind is list else text
