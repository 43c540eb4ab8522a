"""How file names and old tools write AMD's targets."""

import re

from offloadarch.core import catalog
from offloadarch.core.spellings import WORD_END, Spellings


def _features_with_colons(features: re.Match[str]) -> str:
    return re.sub(r"[-_](\w+[+-])", r":\1", features[0])


class AmdSpellings(Spellings):
    # gfx90a-xnack-, as file names have it
    rewrites = (
        (
            ("-xnack", "_xnack", "-sramecc", "_sramecc"),
            rf"(?<=[0-9a-z])(?:[-_](?:xnack|sramecc)[+-]){{1,2}}{WORD_END}",
            _features_with_colons,
        ),
    )
    # rocm_agent_enumerator prints this for a CPU.
    placeholders = ("gfx000",)

    def advice(self, word: str) -> str | None:
        if old := re.fullmatch(r"(gfx\w+)((?:[+-](?:xnack|sram-?ecc))+)", word):
            settings = re.findall(r"([+-])(xnack|sramecc)", old[2].replace("sram-", "sram"))
            features = "".join(f":{feature}{sign}" for sign, feature in settings)
            return f"That is the old spelling: write {old[1]}{features}."
        decimal = re.fullmatch(r"(gfx[0-9]{2})(1[0-5])", word)
        if decimal and catalog.find(in_hex := f"{decimal[1]}{int(decimal[2]):x}"):
            return f"The stepping is one hex digit: write {in_hex}."
        if catalog.find(with_prefix := f"gfx{word.removeprefix('sm_')}"):
            return f"Did you mean {with_prefix}?"
        if re.fullmatch(r"(amdgcn|amdgpu|spirv64)(-(amd|amdhsa|llvm|))*", word):
            return "A triple names no processor. Name one, such as gfx942."
        return None


PART = AmdSpellings()
