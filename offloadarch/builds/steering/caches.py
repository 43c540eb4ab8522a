"""Keeps compiler caches from mixing up lists.

ccache and sccache tell compilations apart by their arguments. They do not see a list that reaches the compiler in an
environment variable, so they would hand out another list's object. Each has a variable whose text goes into its keys,
and a tag for the list is added to that. The same list gets the same tag, and so keeps its hits.
"""

import os
import re
import sys
import zlib
from collections.abc import Mapping

_SECONDS_TO_ASK = 10


def variables(hidden: Mapping[str, str], inherited: Mapping[str, str], on_this_machine: bool) -> dict[str, str]:
    """Return the caches' variables for a build whose compilers read the `hidden` variables."""
    content = repr(sorted(hidden.items())).encode()
    # Two checksums stand in for hashlib, which is slower to import.
    tag = f"offloadarch-{zlib.crc32(content):08x}{zlib.adler32(content):08x}"
    namespace = inherited.get("CCACHE_NAMESPACE")
    if namespace is None:
        namespace = _configured_namespace(inherited) if on_this_machine else ""
    return {
        "CCACHE_NAMESPACE": _tagged(namespace, tag),
        "SCCACHE_C_CUSTOM_CACHE_BUSTER": _tagged(inherited.get("SCCACHE_C_CUSTOM_CACHE_BUSTER", ""), tag),
    }


def _tagged(value: str, tag: str) -> str:
    """Return the user's value with this tag after it, in place of the tag of an earlier `env` or `run`."""
    users_value = re.sub(r"\+?offloadarch-[0-9a-f]{16}$", "", value)
    return f"{users_value}+{tag}" if users_value else tag


def _configured_namespace(environment: Mapping[str, str]) -> str:
    """Return the namespace in ccache's configuration files, which our variable overrides and so has to repeat."""
    try:
        return _output_of(["ccache", "--get-config", "namespace"], environment).strip()
    except OSError:
        return ""


def _output_of(command: list[str], environment: Mapping[str, str]) -> str:
    """Return the little that a command prints, or nothing if it fails or hangs."""
    if sys.platform == "win32":
        from offloadarch.support import process

        (outcome,) = process.run_all([command], _SECONDS_TO_ASK, environment)
        return "" if outcome.status else outcome.output
    # Importing support.process, with subprocess and tempfile, would add a tenth to the time that `run` takes.
    import select
    import signal

    reading, writing = os.pipe()
    streams = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    with open(reading, "rb", buffering=0) as pipe:
        with open(writing, "wb"):
            child = os.posix_spawnp(command[0], command, environment, file_actions=streams)
        is_ready, _, _ = select.select([pipe], [], [], _SECONDS_TO_ASK)
        printed = pipe.read(4096) if is_ready else b""
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return os.fsdecode(printed)
