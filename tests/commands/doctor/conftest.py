import gc
import os
import sys

import pytest
from doctor_files import library  # noqa: F401

from offloadarch import cli


@pytest.fixture
def doctor(capsys):
    """Runs the command in this process, with more environment variables, and returns its `out` and `err`."""

    def command(*arguments, status=0, **variables):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "argv", ["offloadarch", "doctor", *map(str, arguments)])
            patch.setattr(gc, "freeze", lambda: None)
            patch.setattr(os, "_exit", sys.exit)
            for name, value in variables.items():
                patch.setenv(name, str(value))
            try:
                cli.main()
                code = 0
            except SystemExit as stop:
                code = stop.code or 0
        printed = capsys.readouterr()
        assert code == status, printed
        return printed

    return command
