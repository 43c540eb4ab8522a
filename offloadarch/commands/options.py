"""Reads a command line by an option table, with only the standard library."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.options import Option, Table, as_flag, fill, options_of
from offloadarch.support.wording import listed, quoted


def typed_options(table: type[NamedTuple]) -> dict[str, Option]:
    """Return the options that one can type. A table that has the field `resolve` takes the selection options too."""
    if "resolve" not in table._fields:
        return options_of(table)
    from offloadarch.commands.resolve.options import selection_options

    return selection_options() | options_of(table)


def flags_of(name: str, option: Option) -> list[str]:
    return [option.short_flag, as_flag(name)] if option.short_flag else [as_flag(name)]


def is_required(table: type[NamedTuple], name: str) -> bool:
    return name in table._fields and name not in table._field_defaults


def make_request(table: type[Table], values: Mapping[str, Any]) -> Table:
    """Make a command's request from the values that were typed."""
    own = {name: value for name, value in values.items() if name in table._fields}
    shared = {name: value for name, value in values.items() if name not in table._fields}
    if "resolve" in table._fields:
        from offloadarch.commands.resolve.options import selection_request

        own["resolve"] = selection_request(shared, is_required(table, "resolve"))
    return fill(table, own)


def read(table: type[NamedTuple], arguments: Sequence[str]) -> dict[str, Any]:
    """Return the value of each option that the arguments give. Raises OffloadArchError for a mistake."""
    options = typed_options(table)
    positional = next((name for name, option in options.items() if option.positional), None)
    names = {flag: name for name, option in options.items() if name != positional for flag in flags_of(name, option)}
    values: dict[str, Any] = {}
    words: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            words += remaining
        elif argument == "-" or not argument.startswith("-"):
            words.append(argument)
        else:
            flag, attached = _split(argument)
            if flag not in names:
                raise _mistake(flag, f"is not an option. They are {listed(names)}")
            name = names[flag]
            is_switch = options[name].kind is bool
            text = attached if is_switch or attached is not None else next(remaining, None)
            values[name] = _value(flag, options[name], text, values.get(name, []))
    for word in words:
        if positional is None or (positional in values and not options[positional].combine):
            raise _mistake(word, "is one argument too many")
        values[positional] = _value(positional, options[positional], word, values.get(positional, []))
    for name in options:
        if name not in values and is_required(table, name):
            raise _mistake(name, "must be given")
    return values


def _split(argument: str) -> tuple[str, str | None]:
    """Return the flag of `--format=json` or `-j4`, and the value if one is attached."""
    if not argument.startswith("--"):
        return argument[:2], argument[2:] or None
    flag, equals, attached = argument.partition("=")
    return flag, attached if equals else None


def _value(flag: str, option: Option, text: str | None, earlier: list[str]) -> object:
    if option.kind is bool:
        if text is not None:
            raise _mistake(flag, "takes no value")
        return True
    if text is None:
        raise _mistake(flag, "needs a value")
    if option.combine:
        earlier.append(text)
        return earlier
    if option.kind is int:
        if not text.isdecimal():
            raise _mistake(flag, "takes a number")
        return int(text)
    if option.choices and text.lower() not in option.choices:
        raise _mistake(flag, f"takes one of {listed(option.choices)}")
    return text.lower() if option.choices else text


def _mistake(word: str, complaint: str) -> OffloadArchError:
    return failure("bad-option", word, f"{quoted(word)} {complaint}.")
