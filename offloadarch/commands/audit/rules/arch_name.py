"""The rule arch-name: host code matches gcnArchName against strings.

That is the chip's name. Under a generic target or SPIR-V, the code that loads is not the chip's own.
"""

import re
from collections.abc import Iterator

from offloadarch.commands.audit.findings import Finding
from offloadarch.sources.source_file import CodeFile

RULE = "arch-name"
_FIELD = "gcnArchName"
_PASSED_TO_A_PARSER = re.compile(rf"(?i:parse|cmp|scanf|strstr)\w{{0,40}}\s?\([^;()]{{0,80}}{_FIELD}")
_MESSAGE = (
    "this matches gcnArchName against strings, but under a generic target the code that loads is not the chip's own. "
    "Ask offloadarch_code_for() in <offloadarch/host.h>."
)


def find(source: CodeFile) -> Iterator[Finding]:
    """Yield a finding at a file's first use of the field. Its uses are the file's strings that start with "gfx"."""
    first = source.code.find(_FIELD)
    if first < 0 or source.silences(first, first + len(_FIELD), RULE):
        return
    in_text = (found.start() for found in re.finditer('"gfx', source.text))
    strings = [offset for offset in in_text if source.code[offset] == '"']  # in a comment, the quote is blanked
    places = [source.place(offset) for offset in strings if not source.silences(offset, offset, RULE)]
    is_matched = bool(places) if strings else bool(_PASSED_TO_A_PARSER.search(source.code))
    if is_matched:
        place = source.place(first)
        uses_by_line = {use.line: use for use in places if use.line != place.line}
        yield Finding(*place, RULE, "warning", _MESSAGE, uses=tuple(uses_by_line.values()))
