"""The table of commands, for typer."""

import sys
from typing import Annotated

from typer import Exit, Option, Typer

from offloadarch.cli.arguments import audit, compare, detect, doctor, emit, inspect, path, resolve, show, slim, steer
from offloadarch.cli.arguments.shared import PlainCommand, TakesCommand, TakesRequest
from offloadarch.commands import output
from offloadarch.support import installation
from offloadarch.support.errors import failure

app = Typer(
    name="offloadarch",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Exit status: 0, done; 1, the answer is no (no GPU, not covered, findings); 2, bad or unsatisfiable input.",
)
_emit = Typer(no_args_is_help=True, rich_markup_mode=None, help="Write files for builds that have no offloadarch.")
app.add_typer(_emit, name="emit")

app.command("resolve", cls=TakesRequest)(resolve.resolve_command)
app.command("env", cls=TakesRequest)(steer.env_command)
app.command("run", cls=TakesCommand)(steer.run_command)
_emit.command("cmake", cls=TakesRequest)(emit.cmake_command)
_emit.command("meson", cls=TakesRequest)(emit.meson_command)
_emit.command("headers", cls=TakesRequest)(emit.headers_command)
app.command("detect", cls=PlainCommand)(detect.detect_command)
app.command("show", cls=PlainCommand)(show.show_command)
app.command("inspect", cls=PlainCommand)(inspect.inspect_command)
app.command("doctor", cls=PlainCommand)(doctor.doctor_command)
app.command("compare", cls=PlainCommand)(compare.compare_command)
app.command("slim", cls=PlainCommand)(slim.slim_command)
app.command("audit", cls=PlainCommand)(audit.audit_command)
app.command("path", cls=PlainCommand)(path.path_command)


def run(arguments: list[str]) -> None:
    """Run a command through typer, and turn its complaints about the arguments into errors like ours."""
    try:
        status = app(arguments, prog_name="offloadarch", standalone_mode=False)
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
    if status:  # typer catches Ctrl-C, and returns the status for it
        sys.exit(status)


def _as_reason(complaint: str) -> str:
    """Return one of typer's sentences in the form of ours, which follow "error:" and end in a full stop."""
    sentence = complaint[:1].lower() + complaint[1:]
    return sentence if sentence.endswith((".", "?", ")")) else f"{sentence}."


def _version(wanted: bool) -> None:
    if wanted:
        output.lines([f"offloadarch {installation.version()}"])
        raise Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> None:
    """Choose the GPU targets to build for, and check that what was built will run."""
