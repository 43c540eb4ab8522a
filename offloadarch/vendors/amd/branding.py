"""The names of AMD's products. An APU's graphics also go by the name of its CPU, such as Ryzen 7 5700G."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from offloadarch.core import catalog
from offloadarch.core.catalog.products import Branding

# What a CPU's own name string has after the model: "w/ Radeon 780M Graphics", "8-Core Processor".
_DESCRIPTION = r"( (with |w/ ?)radeon( (rx|vega|laptop|graphics|gfx|[0-9]{3,4}[ms]))*| ([0-9]+ core )?processor| apu)$"
# The words that don't change the chip. A model's number is unique without its tier, so "Ryzen 5700G" is enough.
_NOT_THE_MODEL = ("pro", "3", "5", "7", "9")


class AmdBranding(Branding):
    optional_words = ("radeon", "instinct", "rx", "ai", "pro")
    first_words = ("radeon", "instinct", "firepro", "ryzen", "vega")
    # People and old drivers add a brand that the name lacks, or shorten one: Radeon 7900 XTX.
    respellings = ((r"^\s*(amd[-_\s]+)?radeon[-_\s]+(?=instinct|firepro|(mi|w)?[0-9])", ""),)
    company = r"advanced micro devices(?:,? inc\.)?(?: \[amd(?:/ati)?\])?|ati technologies inc"

    def by_other_name(self, text: str) -> Mapping[str, str] | None:
        return _by_model().get(_model(re.sub(_DESCRIPTION, "", text)), {}) if text.startswith("ryzen") else None


def _model(name: str) -> str:
    words = name.lower().removeprefix("ryzen").replace("+", " ").split()
    return "".join(word for word in words if word not in _NOT_THE_MODEL)


@cache
def _by_model() -> Mapping[str, Mapping[str, str]]:
    table: dict[str, dict[str, str]] = defaultdict(dict)
    for processor, models in catalog.load("apus", "amd")["ryzen"].items():
        for model in models:
            table[_model(model)][processor] = f"Ryzen {model}"
    return dict(table)


PART = AmdBranding()
