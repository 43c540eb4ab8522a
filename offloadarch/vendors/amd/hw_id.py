"""Where the hardware keeps a compute unit's place on the chip."""

from collections.abc import Mapping
from typing import NamedTuple

from offloadarch.core import catalog


class BitField(NamedTuple):
    """The bits of a hardware register that give one part of a compute unit's place on the chip."""

    part: str
    source: str
    number: int
    # Whether the value is asked for with s_sendmsg_rtn, and not read with s_getreg.
    is_message: bool
    high: int
    low: int


def layouts() -> Mapping[str, tuple[BitField, ...]]:
    """Return each layout of the hardware ID by name."""
    data = catalog.load("hw_id", "amd")
    numbers = data["registers"] | data["messages"]
    return {
        name: tuple(
            BitField(part, source, numbers[source], source in data["messages"], high, low)
            for part, source, high, low in fields
        )
        for name, fields in data["layouts"].items()
    }
