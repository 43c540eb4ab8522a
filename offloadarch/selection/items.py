"""The syntax of a selection: splits its text into items, and says what each one names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from offloadarch.core import catalog, groups
from offloadarch.core.catalog import products
from offloadarch.core.target_id import TargetId, read_features, read_target
from offloadarch.core.vendor import vendors
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import quoted
from offloadarch.vendors.nvidia import rules as nvidia

if TYPE_CHECKING:
    from offloadarch.selection.product_names import Meaning

MAX_CHARACTERS = 100_000
# The items whose meaning nvcc decides, each with nvcc's own word for it.
NVCC_WORDS = {"all-major": "all-major", "-arch=all": "all"}

# A word, which may be a path in quotes, or else a separator other than white space.
_TOKEN = r'(?i)((?:no-)?@"[^"\n]*"|[^\s;,]+)|[;,\r\n]'
_FLAGS = ("--offload-arch", "--amdgpu-target", "--cuda-gpu-arch", "-mcpu")
# A selection with none of these is plain, and is spared the time that it takes to look for other programs' syntax.
_SIGNS_OF_PASTING = ("\\", "|", "$", "[", "(", "{", "arch", "gpu", "-xnack", "_xnack", "-sramecc", "_sramecc")


class Item(NamedTuple):
    """One entry of a selection: a word, or the several words of a product's name.

    It has `targets`, or a `name` such as "cdna3" or "native", or a `path`.
    """

    # The item for messages. All but a path is in lower case.
    text: str
    # Whether it starts with `no-`.
    negated: bool = False
    targets: tuple[TargetId, ...] = ()
    name: str | None = None
    # The settings after a group's name, as in cdna:xnack+.
    features: Mapping[str, bool] = {}
    path: str | None = None
    # Whether its targets come as a group's do, so that those that can't be built may be left out.
    is_group: bool = False
    notes: tuple[Note, ...] = ()
    # The item as the user wrote it.
    typed: str = ""
    # The processor and the catalog's name of each product that the item names.
    products: tuple[tuple[str, str], ...] = ()


def parse(selection: str, in_file: bool = False) -> list[Item]:
    """Return the distinct items, sorted so that the order in which they were written changes nothing."""
    return sorted(parse_in_order(selection, in_file), key=lambda item: (item.typed.lower(), item.typed))


def parse_in_order(selection: str, in_file: bool = False) -> list[Item]:
    """Return the distinct items in the order in which they were written. A file has its own, higher limit."""
    if len(selection) > MAX_CHARACTERS and not in_file:
        reason = f"the selection is longer than the limit of {MAX_CHARACTERS:,} characters."
        raise failure("bad-selection", "", reason, "Name families instead.")
    distinct = {item.typed: item for item in _all_items(selection)}
    return _with_notes_on_plain_numbers(list(distinct.values()))


def plain_ids(text: str) -> list[TargetId]:
    """Return the IDs in a list that was resolved before. They are not checked, as a compiler has accepted them."""
    items = parse(text)
    if not all(item.targets and not item.negated and not item.is_group for item in items):
        reason = f"{quoted(text)} is not a list of resolved target IDs."
        raise failure("bad-selection", text, reason, "Pass the variable targets.")
    return sorted({target for item in items for target in item.targets})


def _all_items(selection: str) -> Iterator[Item]:
    if "[" not in selection and "Corporation" not in selection:
        yield from _items_in_text(selection)
        return
    from offloadarch.selection import product_names

    # lspci's lines hold commas, so they are taken out before the text is split.
    end = 0
    for line in product_names.lspci_lines(selection):
        yield from _items_in_text(selection[end : line.start()])
        yield _product_item(line[0].strip(), product_names.read_lspci_line(line))
        end = line.end()
    yield from _items_in_text(selection[end:])


def _items_in_text(text: str) -> Iterator[Item]:
    lower = text.lower()
    if any(sign in lower for sign in _SIGNS_OF_PASTING):
        from offloadarch.selection import pasted

        text = pasted.as_words(text)
    for words in dict.fromkeys(_runs_of_words(text)):
        yield from _items_in_run(words)


def _runs_of_words(text: str) -> Iterator[tuple[str, ...]]:
    """Yield each run of words that only spaces separate. A product's name never reaches beyond its run."""
    run: list[str] = []
    for word in re.findall(_TOKEN, text):
        if word:
            run.append(word)
        elif run:
            yield tuple(run)
            run = []
    if run:
        yield tuple(run)


def _items_in_run(words: Sequence[str]) -> Iterator[Item]:
    """Yield the items in a run. Where several words make up a product's name, the longest such name is one item."""
    words = [word for word in words if not _means_nothing(word)]
    alone = {word: _read_word(word) for word in dict.fromkeys(words)}
    phrases: dict[tuple[str, ...], tuple[Item, int]] = {}
    position, previous = 0, None
    while position < len(words):
        item, length = alone[words[position]], 1
        if item is None or (position + 1 < len(words) and _may_start_a_name(item)):
            ahead = tuple(words[position : position + products.MAX_WORDS])
            phrase = phrases.get(ahead) or _read_phrase(ahead, alone)
            if phrase is None:
                raise _refusal(ahead, previous)
            item, length = phrases[ahead] = phrase
        yield item
        position += length
        previous = item


def _may_start_a_name(item: Item) -> bool:
    """Return whether a word that is an item by itself may also begin a longer name, as NVIDIA, Orin and 7900 do."""
    return item.path is None and not _body(item.typed).startswith(("gfx", "sm_", "compute_", "rdna", "cdna"))


def _read_phrase(words: Sequence[str], alone: Mapping[str, Item | None]) -> tuple[Item, int] | None:
    """Return the item that these words begin with, and how many words it takes. Return None if there is none."""
    from offloadarch.selection import product_names

    first = alone[words[0]]
    for length in range(len(words), 1 if first else 0, -1):
        meaning = product_names.read(words[:length], unknown=[word for word in words[:length] if not alone[word]])
        if meaning:
            return _product_item(" ".join(words[:length]), meaning), length
    if first is None:
        return None
    return _with_note_on_vendor(first, alone[words[1]]), 1


def _refusal(words: Sequence[str], previous: Item | None) -> OffloadArchError:
    """Return the error for words that begin with no item. The item before them may be the start of the same name."""
    from offloadarch.selection import advice, product_names

    if previous and (previous.name in vendors() or " " in previous.typed):
        return advice.not_a_product(" ".join([previous.typed, *words]))
    if len(words) > 1 and any(_body(word) in product_names.FIRST_WORDS for word in words[:2]):
        return advice.not_a_product(" ".join(words))
    return advice.not_an_item(words[0], _body(words[0]).partition(":")[0])


def _product_item(typed: str, meaning: "Meaning") -> Item:
    typed = typed.strip("\"'")
    named = ((meaning.target.processor, meaning.title),) if meaning.title else ()
    return Item(typed.lower(), _is_negated(typed), (meaning.target,), notes=meaning.notes, typed=typed, products=named)


def _with_note_on_vendor(item: Item, following: Item | None) -> Item:
    """Point out that "AMD gfx1100" is two items, of which the first is all of AMD's processors."""
    if not item.name or item.name not in vendors() or item.negated or not following or following.negated:
        return item
    if {target.vendor for target in following.targets} != {item.name}:
        return item
    phrase = f"{item.typed} {following.typed}"
    reason = f"{quoted(phrase)} is two items, and {item.name} is {groups.by_name()[item.name].summary}."
    return item._replace(notes=(Note("ambiguous", phrase, reason, f"For that GPU alone, write {following.typed}."),))


def _with_notes_on_plain_numbers(items: list[Item]) -> list[Item]:
    """Point out that a list in CMake's style, such as 70-real;75, means more to CMake than it does here."""
    if not any(item.text.endswith(("-real", "-virtual")) for item in items):
        return items
    named = {target for item in items for target in item.targets}
    noted = []
    for item in items:
        if re.fullmatch(r"[0-9]+[af]?", item.text) and item.targets and nvidia.twin(item.targets[0]) not in named:
            reason = f"{item.text} is a cubin with no PTX, though CMake reads a plain number as both."
            note = Note("ambiguous", item.text, reason, f"Write {item.text}+PTX for both, or {item.text}-real.")
            noted.append(item._replace(notes=(note,)))
        else:
            noted.append(item)
    return noted


def _is_negated(word: str) -> bool:
    return word.strip("\"'").lower().startswith("no-")


def _body(word: str) -> str:
    """Return a word in lower case, without quotes, `no-`, or the compiler's flag that it may be the value of."""
    text = word.strip("\"'").lower().removeprefix("no-")
    flag, _, value = text.partition("=")
    return value if flag in _FLAGS else text


def _means_nothing(word: str) -> bool:
    """Return whether a word is a flag without its value, or the gfx000 that rocm_agent_enumerator prints for a CPU."""
    body = _body(word)
    return not _is_negated(word) and not body.startswith("@") and (not body or body.endswith("gfx000"))


def _read_word(word: str) -> Item | None:
    """Return the item that a single word is, or None. It is tried as a file, an ID, a group, and then a product."""
    body = _body(word)
    if body.startswith("@"):
        return Item(word, _is_negated(word), path=_path(word), typed=word)
    item = Item(word.strip("\"'").lower(), _is_negated(word), typed=word.strip("\"'"))
    targets = _read_ids(body)
    if targets:
        return item._replace(targets=targets)

    head, *settings = body.split(":")
    if head in groups.by_name() or head in ("native", *NVCC_WORDS) or (item.negated and head == "generic"):
        return item._replace(name=head, features=read_features(head, settings))
    members = _members(head)
    if members:
        return item._replace(targets=members, features=read_features(head, settings), is_group=True)
    # As one word, a name that several processors share, such as 840m, selects them all.
    processors = products.by_key().get(products.key(head))
    if processors:
        features = read_features(head, settings)
        targets = tuple(TargetId(processor=name, features=features) for name in processors)
        return item._replace(targets=targets, products=tuple(processors.items()))
    return None


def _read_ids(text: str) -> tuple[TargetId, ...]:
    """Return the ID that a text spells. PyTorch's 8.6+PTX is two IDs, and other text is none."""
    target = read_target(text.removesuffix("+ptx"))
    if target is None:
        return ()
    if not text.endswith("+ptx"):
        return (target,)
    if not nvidia.read(text.removesuffix("+ptx")):
        return ()
    return (target,) if target.ptx else (target, nvidia.twin(target))


def _members(word: str) -> tuple[TargetId, ...]:
    """Return the targets of a release, such as rocm7.2, or of one of PyTorch's names, such as ampere+ptx."""
    if not word.startswith(("rocm", "cuda")) and "+" not in word:
        return ()
    from offloadarch.core.catalog import releases

    release = re.fullmatch(r"(rocm|cuda)[-_]?([0-9]{1,3}(?:\.[0-9]{1,3}){0,2})", word)
    if release:
        return tuple(map(TargetId.parse, releases.named(release[1], release[2]).supported))
    return tuple(map(TargetId.parse, catalog.load("releases", "nvidia")["torch"].get(word, "").split()))


def _path(word: str) -> str:
    path = word.partition("@")[2]
    if not path.strip('"') or path.count('"') == 1:
        fix = 'Write @FILE, or @"FILE" if the path has spaces.'
        raise failure("bad-selection", word, f"{quoted(word)} names no file.", fix)
    return path.strip('"')
