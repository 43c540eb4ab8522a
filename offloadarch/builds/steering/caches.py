"""Keeps compiler caches from mixing up lists.

ccache and sccache tell compilations apart by their arguments. They do not see a list that reaches the compiler in an
environment variable, so they would hand out another list's object. Each has a variable whose text goes into its keys,
and a tag for the list is added to that. The same list gets the same tag, and so keeps its hits.
"""

import os
import re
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
    paths = (
        os.path.join(folder, name) for folder in os.get_exec_path(environment) for name in ("ccache", "ccache.exe")
    )
    program = next(filter(os.path.isfile, paths), None)
    if program is None:
        return ""
    from offloadarch.support.process import Job, run_one  # slow to import, as shutil.which would be

    try:
        outcome = run_one(Job([program, "--get-config", "namespace"], environment=environment), _SECONDS_TO_ASK)
    except OSError:
        return ""
    return "" if outcome.status else outcome.output.strip()
