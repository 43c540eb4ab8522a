"""What an audit reports."""

from typing import Literal, NamedTuple

from offloadarch.sources.guard import Branch
from offloadarch.sources.source_file import Place
from offloadarch.sources.target_sets import TargetSet
from offloadarch.support.notes import Note, texts

Level = Literal["error", "warning"]

RULES = {
    "generic-missed": "A generic target takes another branch than its members",
    "sibling-missed": "A list leaves out a processor of the same architecture and capabilities",
    "like-missed": "A guard or a string treats a new processor differently from the older one that it is like",
    "unhandled-target": "A target runs into an #error, or uses a macro that is left undefined for it",
    "bad-asm": "A target comes to inline assembly that does not assemble for it",
    "no-such-macro": "No compiler defines this macro",
    "removed-macro": "clang 22 removed this macro",
    "precedence": "A target macro escapes the && that guards its neighbour",
    "joined-chips": "One-chip macros are joined into a family, which leaves its generic target with none",
    "family-macro": "A compiler's family macro is taken for an architecture",
    "arch-name": "Host code matches gcnArchName against strings",
    "processor-name": "Device code reads its processor's name, which a generic target changes",
    "bad-list": "A list of targets has a name that is invalid, retired or in conflict",
    "hand-kept-list": "A shorter selection says the same as this list",
}


class TextEdit(NamedTuple):
    """A condition's new text. `offset` and `length` give the old one's span, in bytes."""

    file: str
    line: int
    column: int
    offset: int
    length: int
    text: str


class Finding(NamedTuple):
    file: str
    line: int
    column: int
    rule: str
    level: Level
    message: str
    targets: tuple[str, ...] = ()
    replacement: str | None = None
    # The other places that have the same cause.
    uses: tuple[Place, ...] = ()
    edits: tuple[TextEdit, ...] = ()
    # Why the edits leave out some targets, or all.
    withheld: str | None = None


def is_fully_fixable(finding: Finding) -> bool:
    return bool(finding.edits) and not finding.withheld


class Miss(NamedTuple):
    """A condition that leaves some targets out. It becomes a finding once we know whether it can be fixed."""

    branch: Branch
    rule: str
    level: Level
    reason: str
    targets: TargetSet


class Audit(NamedTuple):
    """The result of an audit. It is false if one of its findings is an error."""

    findings: tuple[Finding, ...]
    details: tuple[Note, ...]
    # All the fixes, as a patch.
    diff: bytes = b""

    @property
    def notes(self) -> tuple[str, ...]:
        return texts(self.details)

    def __bool__(self) -> bool:
        return not any(finding.level == "error" for finding in self.findings)
