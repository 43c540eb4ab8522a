"""Prints the result of `show`."""

import re
import textwrap
from collections.abc import Iterator

from offloadarch.commands import output
from offloadarch.commands.show import command as show
from offloadarch.commands.show.options import ShowRequest
from offloadarch.core import catalog
from offloadarch.core.catalog.model import Processor
from offloadarch.support.wording import listed

_PAGE_WIDTH = 80
_LABEL_WIDTH = 13
_PRODUCTS_WIDTH = 39
_INDENT = "  "
_MORE = " ..."


def run(request: ShowRequest) -> None:
    if request.name is None:
        rows = [
            (each.name, each.architecture, each.releases.llvm if each.releases.llvm.first else None, _examples(each))
            for each in show.overview()
        ]
        output.table(("target", "architecture", "LLVM", "products"), rows)
        return
    wrapper = textwrap.TextWrapper(_PAGE_WIDTH, subsequent_indent=_INDENT + " " * _LABEL_WIDTH, break_on_hyphens=False)
    output.lines(wrapper.fill(line) for line in explain(request.name))


def explain(name: str) -> Iterator[str]:
    for entry in show.explain(name):
        yield entry.heading
        for label, value in entry.facts.items():
            yield f"{_INDENT}{label:<{_LABEL_WIDTH}}{value}"


def _examples(processor: Processor) -> str:
    """Return as many of a processor's products, or of a generic's members, as fit in the column."""
    titles = list(processor.products)
    names = titles[:1] + [re.sub(r"^(Radeon|GeForce|Instinct) ", "", title) for title in titles[1:]]
    names = names or [member.name for member in catalog.members(processor.name)]
    if len(listed(names)) <= _PRODUCTS_WIDTH:
        return listed(names)
    while len(names) > 1 and len(f"{listed(names)},{_MORE}") > _PRODUCTS_WIDTH:
        names.pop()
    return f"{listed(names)},{_MORE}"
