"""The LLVM releases that `--llvm` asks for."""

from offloadarch.support.errors import failure
from offloadarch.support.ranges import Bound, examples_in, read_range
from offloadarch.support.wording import quoted

_MAJORS = range(14, 100)


def majors(specifier: str) -> list[int]:
    """Return each LLVM major version that has a release in the range."""
    bounds = [_with_patch(bound) for bound in read_range(specifier)]
    if not bounds:
        reason = f"{quoted(specifier)} is not a range of LLVM releases."
        raise failure("bad-option", specifier, reason, "Write 19, or '>=17,<23'.")
    found = [major for major in _MAJORS if examples_in(bounds, (major,))]
    if not found:
        reason = f"{quoted(specifier)} matches no LLVM release from {_MAJORS[0]} on."
        raise failure("bad-option", specifier, reason, "Widen it.")
    return found


def _with_patch(bound: Bound) -> Bound:
    """Read `>19.1` as `>19.1.0`. All of a major's releases are patches of one minor version, so 19.1.1 is later."""
    if bound.relation == ">" and len(bound.limit) == 2:
        return Bound(">", (*bound.limit, 0))
    return bound
