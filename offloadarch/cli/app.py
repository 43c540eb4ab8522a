"""The commands as typer sees them. It gives the help, completes words, and explains mistakes."""

import re
import sys
from collections.abc import Callable
from inspect import Parameter, Signature, cleandoc
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from offloadarch.cli import commands
from offloadarch.commands import output
from offloadarch.commands.options import flags_of, is_required, typed_options
from offloadarch.core import catalog, groups
from offloadarch.core.catalog import products
from offloadarch.core.catalog.tools import tools
from offloadarch.core.vendor import features
from offloadarch.selection.request import Request
from offloadarch.support import installation
from offloadarch.support.errors import failure
from offloadarch.support.options import Option

app = typer.Typer(
    name="offloadarch",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0, done; 1, the answer is no (no GPU, not covered, findings); 2, bad or unsatisfiable input.",
)
_emit = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Write files for builds that have no offloadarch."
)
app.add_typer(_emit, name="emit")


def read(arguments: list[str]) -> tuple[str, dict[str, Any]]:
    """Return a command's name and the values that were typed. After printing the help or the like, it exits."""
    try:
        outcome: int | tuple[str, dict[str, Any]] = app(arguments, prog_name="offloadarch", standalone_mode=False)
    except Exception as error:
        # The class of a usage error is click's or typer's own, depending on the version of typer.
        if not hasattr(error, "format_message"):
            raise
        text = error.format_message()
        if type(error).__name__ == "NoArgsIsHelpError":
            output.say(text)
            sys.exit(2)
        context = getattr(error, "ctx", None)
        fix = f"`{context.command_path if context else 'offloadarch'} --help` has the options."
        raise failure("bad-option", "", _as_reason(text), fix) from None
    if isinstance(outcome, int):
        sys.exit(outcome)
    return outcome


def _as_reason(complaint: str) -> str:
    """Return one of typer's sentences in the form of ours, which follow "error:" and end in a full stop."""
    sentence = complaint[:1].lower() + complaint[1:]
    return sentence if sentence.endswith((".", "?", ")")) else f"{sentence}."


def _version(wanted: bool) -> None:
    if wanted:
        output.lines([f"offloadarch {installation.version()}"])
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Choose the GPU targets to build for, and check that what was built will run."""


class _PlainCommand(TyperCommand):
    """A command whose help does not show Python's types beside its arguments."""

    def get_help(self, ctx: Any) -> str:
        return re.sub(r"<(list\[str\]|str)>", lambda found: " " * len(found[0]), super().get_help(ctx))


def _add_command(name: str) -> None:
    """Give typer a function whose parameters are a command's options. It returns those that were typed."""
    table = commands.table(name)
    options = typed_options(table)
    written = Request._field_defaults | table._field_defaults
    # For a repeatable option that was not typed, typer has None or an empty list, depending on its version.
    defaults = {key: None if option.combine else written.get(key) for key, option in options.items()}

    def typed(**values: Any) -> tuple[str, dict[str, Any]]:
        return name, {key: value for key, value in values.items() if value not in (defaults[key], [])}

    parameters = [_parameter(key, options[key], ... if is_required(table, key) else defaults[key]) for key in options]
    typed.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    group, _, last_word = name.rpartition(" ")
    (_emit if group else app).command(last_word, cls=_PlainCommand, help=cleandoc(table.__doc__))(typed)


def _parameter(name: str, option: Option, default: object) -> Parameter:
    settings: dict[str, Any] = {"help": option.help, "metavar": option.value, "case_sensitive": False}
    settings["autocompletion"] = _completion(option.value or name.upper())
    if option.positional:
        declared = typer.Argument(default, **settings)
    else:
        declared = typer.Option(default, *flags_of(name, option), **settings)
    kind = list[str] if option.combine else option.kind
    return Parameter(name, Parameter.KEYWORD_ONLY, default=declared, annotation=kind)


def _completion(value: str) -> Callable[[str], list[str]] | None:
    """Return the function that completes a value of this name, if there is one."""

    def complete(incomplete: str) -> list[str]:
        names = [*catalog.processors(), *groups.by_name(), "native", *products.by_key()]
        words = {"CAPABILITY": [*catalog.capabilities(), *features()], "TOOL": list(tools())}.get(value, names)
        return [word for word in words if word.startswith(incomplete.lower())]

    return complete if value in ("SELECTION", "TARGET", "NAME", "CAPABILITY", "TOOL") else None


for _name in commands.TABLES:
    _add_command(_name)
