"""Finds the GPUs in the report of PyTorch's collect_env, and in the copies of it that vLLM and others have."""

import re
from collections.abc import Iterator

from offloadarch.core.catalog.products import vendor_by_name
from offloadarch.core.machines.model import read_cpu
from offloadarch.core.machines.reports.sighting import Sighting
from offloadarch.core.machines.reports.text import Pasted
from offloadarch.core.vendor import naming, vendor_of

_LISTING = "collect_env"
_LABEL = "gpu models and configuration"
# What follows a name if the line breaks were lost, or if a person or an old PyTorch added to it.
_AFTER_NAME = (
    r"(?i) ?(?:\bGPU [0-9]+ ?:|\bMIG [0-9]|nvidia driver v|cudnn version|NoGCNArchNameOnOldPyTorch|\(UUID|[,;\[]| - )"
)
_LINE = r"[^\n`|<>\"]{0,120}"
# The report may have a numbered line for each GPU.
_NUMBERED = rf"(?<!\wgpu )([0-9]{{1,3}})(?:-[0-9]{{1,3}})? ?: +(?=({_LINE}))"
_SECTION = r" *:[\s>]*gpu [0-9](?:(?!nvidia driver v)[^\n]|\n(?=[\s>]*(?:gpu|mig) [0-9])){0,20000}"
# Or it has one GPU's name and ID. The label is also in templates that people fill in themselves.
_ONE_GPU = rf" *: *({_LINE})"
_NO_GPU = r"(?i)|no cuda.*|could not collect.*|n/?a|none|no gpus?|cpu( only)?|[{\W].*"
_COUNT = r"(?i)^[0-9]+ ?[x*\u00d7] ?| [x*\u00d7] ?[0-9]+$"
_STATED_ID = r"(?i) ?\(([\w-]+)((?::\w+[+-]){0,2})\)"
# Python's description of its platform, such as Linux-6.8.0-48-generic-x86_64-with-glibc2.35.
_PLATFORM = r" *: (linux|windows)-(?:[^ \n]{0,100}?-(x86_64|aarch64)\b)?"


def systems(text: Pasted) -> set[str]:
    return {match[1] for match in text.distinct("python platform", _PLATFORM)}


def cpus(text: Pasted) -> set[str]:
    return {cpu for match in text.distinct("python platform", _PLATFORM) if (cpu := read_cpu(match[2] or ""))}


def sightings(text: Pasted) -> Iterator[Sighting]:
    sections = {line.start() for section in text.find(_LABEL, _SECTION) for line in _numbered_lines(section)}
    seen = set()
    for line in text.find("gpu ", _NUMBERED):
        is_in_section = line.start() in sections
        if (line[1], line[2], is_in_section) in seen or "(uuid: " in line[2]:
            continue
        seen.add((line[1], line[2], is_in_section))
        # Elsewhere, "GPU 0:" may be followed by anything, such as its free memory.
        if is_in_section or vendor_by_name(line[2]):
            yield _gpu(text.typed(line, 2), line[1])

    for line in text.distinct(_LABEL, _ONE_GPU):
        gpu = _gpu(text.typed(line), "0")
        if gpu.target or not re.fullmatch(_NO_GPU, gpu.name):
            yield gpu


def _numbered_lines(section: re.Match[str]) -> Iterator[re.Match[str]]:
    return re.compile(r"gpu [0-9]").finditer(section.string, *section.span())


def _gpu(printed: str, number: str) -> Sighting:
    name = re.sub(_COUNT, "", re.split(_AFTER_NAME, printed)[0])
    for stated in re.finditer(_STATED_ID, name):
        processor = stated[1].lower()
        if naming(processor).is_a_chip(processor):
            target = processor + stated[2].lower()
            return Sighting(_LISTING, vendor_of(processor), name[: stated.start()], target, number=number)
    return Sighting(_LISTING, vendor_by_name(name), name, number=number)
