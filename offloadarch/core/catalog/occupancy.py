"""How many waves of a kernel fit on a processor at once, given the registers that the kernel uses."""

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from offloadarch.core import catalog


class Limits(NamedTuple):
    """The limits of one SIMD unit, such as a quarter of a streaming multiprocessor."""

    # The size of wave that `registers` and `step` are counted for.
    lanes: int
    registers: int
    # A wave gets its registers in multiples of this.
    step: int
    waves: int
    # Zero where scalar registers never limit the number of waves.
    scalar_registers: int = 0

    def waves_that_fit(self, registers: int, scalar_registers: int, wave_size: int) -> int:
        width = max(1, wave_size // self.lanes)
        taken = math.ceil(max(1, registers) * width / self.step) * self.step
        fitting = min(self.waves, self.registers // taken)
        if self.scalar_registers and scalar_registers:
            return min(fitting, self.scalar_registers // scalar_registers)
        return fitting


@cache
def limits() -> Mapping[str, Limits]:
    """Return the limits of each processor for which they are known, by name."""
    table = {}
    for data in catalog.of_vendors("occupancy").values():
        for entry in data["limits"]:
            names = entry.pop("processors").split()
            table.update(dict.fromkeys(names, Limits(**entry)))
    return table
