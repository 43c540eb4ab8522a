"""Prints the notes of `run`."""

from offloadarch.commands import output
from offloadarch.commands.run import command
from offloadarch.commands.run.options import RunRequest


def run(request: RunRequest) -> None:
    command.run(request, output.notes)
