"""A compiler's reason for not building a target."""

from typing import NamedTuple


class Refusal(NamedTuple):
    # The rest of a sentence that starts with "it", such as "needs LLVM 20, and the compiler is clang 19.1.7".
    reason: str
    # Whether the same processor would build without the ID's xnack or sramecc setting.
    only_the_feature: bool = False
