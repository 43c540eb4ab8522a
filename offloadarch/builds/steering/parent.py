"""What Linux says about the process that started us."""

import os


def status() -> dict[str, str]:
    """Return the fields of the parent's status file, such as "Name" and "SigIgn". Other systems have none."""
    try:
        with open(f"/proc/{os.getppid()}/status", encoding="utf-8", errors="replace") as file:
            fields = [line.partition(":") for line in file]
    except OSError:
        return {}
    return {name: value.strip() for name, _, value in fields}
