"""How a vendor says which groups a processor is in."""

from typing import NamedTuple


class Membership(NamedTuple):
    group: str
    # What kind of group it is, such as "a number family".
    summary: str
    # Whether naming the group selects the processor. If not, `no-GROUP` still removes it.
    is_selected: bool = True
