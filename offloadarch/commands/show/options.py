"""The options of `show`."""

from typing import Annotated, NamedTuple

from offloadarch.support.options import Option


class ShowRequest(NamedTuple):
    """Print a table of all targets, or explain one name.

    Example: offloadarch show 'RX 7900 XTX'
    """

    name: Annotated[str | None, Option("A target, family, product or capability.", positional=True)] = None
