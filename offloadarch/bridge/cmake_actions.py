"""Works out the answer to a call from CMake. The request and the answer are both records; see cmake_record.py."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from offloadarch.bridge import cmake_record, compilers
from offloadarch.bridge.fields import Fields
from offloadarch.bridge.request import read_request
from offloadarch.bridge.saved_answer import files_below
from offloadarch.bridge.work_folder import WorkFolder
from offloadarch.builds.emit import EMITTERS, headers
from offloadarch.builds.emit.values import Values
from offloadarch.commands.resolve.command import resolve
from offloadarch.core.model import models
from offloadarch.core.vendor import vendors
from offloadarch.selection.request import Request, words
from offloadarch.support.errors import AnswerIsNo, OffloadArchError, as_error
from offloadarch.support.files import write_text
from offloadarch.support.notes import Spelling, texts
from offloadarch.support.wording import listed, suggestion

# The options of offloadarch_select that the person who builds can override, with OFFLOAD_ARCH_<NAME>.
_USERS_OPTIONS = ("generics", "fallback", "strict", "skip_unsupported", "compress")


class Answer(NamedTuple):
    values: Mapping[str, str]
    # The files that it was made from, or None if it may change although no file does.
    inputs: Sequence[str] | None = None
    # The files that were written along with it.
    outputs: Sequence[str] = ()


def answer_call(fields: Fields) -> Answer:
    spelling = partial(_spell_option, in_select=fields.is_on("selects"))
    work = WorkFolder(fields["work"])
    try:
        work.load_catalog(fields["catalog"])
        if fields["has_headers"] != "1":
            headers.write(work.include)
        return _ACTIONS[fields["action"] or "resolve"](fields, spelling)
    except Exception as caught:
        error = as_error(caught)
        text = error.text(spelling) + _keyword_hint(error, words(fields["keywords"]))
        return Answer({"error": text, "reason": error.reason, "code": error.details[0].code})


def _spell_option(option: str, in_select: bool) -> str:
    """Return the name by which a CMake user sets one of the resolver's options, for the advice in a message."""
    if in_select and option in _USERS_OPTIONS:
        return f"OFFLOAD_ARCH_{option.upper()}"
    if option == "compiler_flags":
        return "CMAKE_HIP_FLAGS, or the project's COMPILER_FLAGS"
    keyword = "CUDA_TOOLKIT" if option == "cuda" else option.upper()
    return f"the project's {keyword}" if in_select else keyword


def _resolve(fields: Fields, spelling: Spelling) -> Answer:
    """Answer with the list, in every form that the CMake functions need."""
    request = read_request(fields, compilers.from_cmake(fields))
    resolution = resolve(request)
    values = Values(resolution, spelling=spelling)
    if fields["record"]:
        write_text(fields["record"], EMITTERS["json"](values))

    work = WorkFolder(fields["work"])
    include = work.include
    lists = values.lists() | _lists_for_a_target(values, request, include)
    for model in models().values():
        name = model.vendors[0]
        lists[model.cmake_language] = values.architectures(name)
        # These serve a project that enables this vendor's language alone.
        for key, items in _lists_for_a_target(values.built_by([name]), request, include).items():
            lists[f"{model.cmake_language}_{key}"] = items
    lists["target_flags"] = resolution._replace(compression={}).flags
    lists["projects"] = list(_known_projects()) if fields["hooked"] else []
    lists["files"] = [path.replace(os.sep, "/").replace(";", r"\;") for path in resolution.depends_on]

    answer = {name: ";".join(items) for name, items in lists.items()}
    # CMake prints all the notes with one message(STATUS), which puts "-- " before the first.
    answer["notes"] = "\n-- ".join(f"offloadarch: note: {text}" for text in texts(resolution.details, spelling))
    answer["compression"] = cmake_record.nested(
        {name: ";".join(flags) for name, flags in resolution.compression.items()}
    )
    answer["asked"] = listed(resolution.asked) or "no compiler"
    if resolution.inputs is None:
        return Answer(answer)
    inputs = [*resolution.inputs, work.overlay(), *compilers.places_searched(request.compilers)]
    return Answer(answer, inputs, [fields["record"], work.overlay_memo, *files_below(include)])


def _lists_for_a_target(values: Values, request: Request, include: str) -> dict[str, list[str]]:
    """Return what offloadarch_apply gives a target. This writes the file from which host.h reads the list."""
    lists = values.lists()
    return {
        "targets": lists["targets"],
        "definitions": lists["definitions"],
        "public_definitions": values.public_definitions(),
        "host_list": [headers.write_list(include, values.resolution.targets, "-DOFFLOAD_ARCH", request.amd_flags)],
    }


def _known_projects() -> Iterator[str]:
    """Yield a row for each project and vendor that the hook can steer, with the variables by which it knows them."""
    from offloadarch.core.catalog.tools import tools

    for tool in tools().values():
        if tool.project:
            for vendor, dialect in tool.dialects.items():
                yield " ".join([tool.name, vendor, *tool.project, *dialect.when])


def _steer(fields: Fields, spelling: Spelling) -> Answer:
    """Answer with the settings of a project that has its own variables for the list, each as `kind name value`."""
    from offloadarch.commands.resolve.command import steer

    request = read_request(fields, compilers.from_cmake(fields))
    steering = steer(request, fields["tool"], [vendor for vendor in vendors() if vendor == fields["vendor"]])
    settings = [
        f"{setting.kind} {setting.name} {value.replace(';', '|')}"
        for setting, value in steering.values
        if not setting.quiet
    ]
    adapted = [note for note in steering.details if note.code == "adapted"]
    return Answer({"settings": ";".join(settings), "adapted": " ".join(texts(adapted, spelling))})


def _gaps(fields: Fields, _: Spelling) -> Answer:
    """Answer with the GPUs of a consumer's list on which the list of a library that it links does not load."""
    try:
        resolve(Request(fields["library"], runs_on=f"{fields['consumer']};no-amdgcnspirv"))
    except AnswerIsNo as error:
        return Answer({"gaps": listed(note.subject for note in error.details if note.code == "not-covered")})
    return Answer({})


def _headers_only(fields: Fields, _: Spelling) -> Answer:
    """Answer with nothing. Every call writes the headers, and this caller wants no more."""
    return Answer({})


def _keyword_hint(error: OffloadArchError, keywords: Sequence[str]) -> str:
    """Return a hint if an unknown word looks like a mistyped keyword, which CMake passes on as a plain value."""
    cause = error.details[0]
    if not keywords or cause.code != "unknown-word" or not re.fullmatch("[A-Z_]{4,}", cause.subject):
        return ""
    sentences = [
        "If it is meant as a keyword, it is an unknown keyword.",
        suggestion(cause.subject, keywords),
        f"The keywords are {listed(keywords)}.",
    ]
    return "".join(f" {sentence}" for sentence in sentences if sentence)


_ACTIONS: Mapping[str, Callable[[Fields, Spelling], Answer]] = {
    "resolve": _resolve,
    "steer": _steer,
    "gaps": _gaps,
    "headers": _headers_only,
}
