"""Checks that every word of the selection language has one meaning, also with the user's overlay."""

from offloadarch.core import groups
from offloadarch.core.catalog import products
from offloadarch.core.target_id import read_target

_RESERVED = frozenset({"native", "generic", "none"})


def hidden_words() -> list[str]:
    """Return a sentence for each group or product that no selection could name.

    A word is tried as an ID, then as a group, then as a product, so an earlier meaning hides a later one.
    """
    found = [
        f"the group {word} is hidden by an ID" for word in groups.by_name() if read_target(word) or word in _RESERVED
    ]
    for word, processors in products.by_key().items():
        target = read_target(word)
        is_another_id = target is not None and {target.processor} != set(processors)
        if is_another_id or word in groups.by_name() or word in _RESERVED:
            found.append(f"the product {word} is hidden by another word")
    return found
