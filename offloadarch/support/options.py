"""Option tables, from which the command line, the Python functions and the builds all make their requests.

A table is a named tuple. A field that is annotated with an `Option` is an option, with that name, type and default:

    strict: Annotated[bool, Option("Exit 1 on warnings too.")] = False

Other fields are for callers inside the package. The table's docstring is the command's help.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar, get_args, get_origin

Table = TypeVar("Table", bound=NamedTuple)

# The options whose flags are not just their names with hyphens.
_FLAGS = {
    "build_dir": "-p",
    "compiler_flags": "--compiler-flag",
    "include_dirs": "-I",
    "jobs": "-j",
    "own_variables": "--set",
    "tool": "--for",
}


class Option(NamedTuple):
    help: str
    # What the help calls the value, such as "PATH". A switch or a choice has no such word.
    value: str | None = None
    # Makes one value of all that were given. An option that has this function may be repeated.
    combine: Callable[[Sequence[str]], object] | None = None
    # It is given without a flag.
    positional: bool = False
    short_flag: str | None = None
    # The field's type, without `| None`. `options_of` fills it in.
    kind: Any = str

    @property
    def choices(self) -> tuple[str, ...]:
        return get_args(self.kind) if get_origin(self.kind) is Literal else ()


def repeatable(help: str, value: str, positional: bool = False) -> Option:
    """Return an option whose field is a tuple of all the values given."""
    return Option(help, value, tuple, positional)


def as_flag(name: str) -> str:
    """Spell an option as it is typed on the command line."""
    return _FLAGS.get(name, "--" + name.replace("_", "-"))


def options_of(table: type[NamedTuple]) -> dict[str, Option]:
    options = {}
    for name, annotation in table.__annotations__.items():
        match get_args(annotation):
            case (kind, Option() as option):
                may_be_none = type(None) in get_args(kind)
                options[name] = option._replace(kind=get_args(kind)[0] if may_be_none else kind)
    return options


def fill(table: type[Table], values: Mapping[str, Any]) -> Table:
    """Make a request from the values that were given. A repeatable option has a list of values, or one value."""
    fields = dict(values)
    for name, option in options_of(table).items():
        if name in values and option.combine:
            items = values[name] if isinstance(values[name], list | tuple) else [values[name]]
            fields[name] = option.combine(list(map(str, items)))
        elif name in values and option.kind is str:
            fields[name] = str(values[name])  # in Python, a release may be a number
    return table(**fields)  # type: ignore[call-overload, no-any-return]
