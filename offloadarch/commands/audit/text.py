"""Prints the result of `audit` as text, a patch, JSON, SARIF or GitHub annotations."""

import gc
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath
from urllib.parse import quote

from offloadarch.commands import output
from offloadarch.commands.audit.command import audit
from offloadarch.commands.audit.findings import RULES, Finding, is_fully_fixable
from offloadarch.commands.audit.options import AuditRequest
from offloadarch.support import installation
from offloadarch.support.errors import AnswerIsNo, failure
from offloadarch.support.wording import escaped, in_brief, listed


def run(request: AuditRequest) -> None:
    form = request.format
    if request.diff and (request.fix or form != "text"):
        reason = "--diff prints a patch and changes nothing, so it goes with neither --fix nor --format."
        raise failure("bad-option", "diff", reason, "Leave one out.")
    # Nearly all that an audit makes lives to its end, so looking for garbage would only waste a third of the time.
    gc.disable()
    found = audit(
        request, partial(output.with_progress, label="reading"), partial(output.with_progress, label="compiling")
    )
    output.notes(found.details)
    if request.diff:
        output.result(found.diff.decode("utf-8", "surrogateescape"))
        for line in _text([finding for finding in found.findings if not is_fully_fixable(finding)]):
            output.say(line)
    elif form == "json":
        output.document(found.details, findings=found.findings)
    elif form == "sarif":
        output.lines([json.dumps(_sarif(found.findings), indent=2)])
    else:
        output.lines(_text(found.findings) if form == "text" else map(_annotation, found.findings))
    if not found:
        raise AnswerIsNo


def _text(findings: Sequence[Finding]) -> Iterator[str]:
    """Yield a line for each different message, and below it a line with the other places that have the same."""
    repeats: dict[tuple[str, str, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        repeats[finding.rule, finding.level, finding.message].append(finding)
    for first, *others in repeats.values():
        uses = dict.fromkeys(use for finding in (first, *others) for use in finding.uses)
        yield _line(first._replace(uses=tuple(uses)))
        if others:
            yield escaped(f"    The same at {listed(f'{other.file}:{other.line}' for other in others)}.")


def _message(finding: Finding) -> str:
    return f"{finding.message} (Used at {in_brief(finding.uses)}.)" if finding.uses else finding.message


def _line(finding: Finding) -> str:
    level = "warning: " if finding.level == "warning" else ""
    return escaped(f"{finding.file}:{finding.line}: {finding.rule}: {level}{_message(finding)}")


def _annotation(finding: Finding) -> str:
    where = f"file={_for_github(finding.file, also=':,')},line={finding.line},col={finding.column}"
    return f"::{finding.level} {where},title={finding.rule}::{_for_github(_message(finding))}"


def _for_github(text: str, also: str = "") -> str:
    """Percent-encode what GitHub's workflow commands reserve, and escape the other control characters."""
    return escaped(text.translate({ord(character): f"%{ord(character):02X}" for character in "%\r\n" + also}))


def _sarif(findings: Sequence[Finding]) -> dict[str, object]:
    rules = [{"id": name, "shortDescription": {"text": text}} for name, text in RULES.items()]
    driver = {"name": "offloadarch", "version": installation.version(), "rules": rules}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": list(map(_result, findings))}
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, object]:
    result: dict[str, object] = {
        "ruleId": finding.rule,
        "level": finding.level,
        "message": {"text": finding.message},
        "locations": [_location(finding.file, finding.line, finding.column)],
        "relatedLocations": [{"id": number, **_location(*use)} for number, use in enumerate(finding.uses)],
    }
    by_file: dict[str, list[object]] = {}
    for edit in finding.edits:
        region = {"byteOffset": edit.offset, "byteLength": edit.length}
        by_file.setdefault(edit.file, []).append({"deletedRegion": region, "insertedContent": {"text": edit.text}})
    changes = [{"artifactLocation": _artifact(file), "replacements": each} for file, each in by_file.items()]
    if changes:
        result["fixes"] = [{"artifactChanges": changes}]
    return result


def _location(file: str, line: int, column: int) -> dict[str, object]:
    region = {"startLine": line, "startColumn": column}
    return {"physicalLocation": {"artifactLocation": _artifact(file), "region": region}}


def _artifact(file: str) -> dict[str, str]:
    path = PurePath(file)
    return {"uri": path.as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")}
