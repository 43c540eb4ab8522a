"""The text of a comparison, for the command line and for a build's test."""

from collections import Counter
from collections.abc import Iterator

from offloadarch.commands.compare.model import VERDICTS, Comparison, KernelVerdict, Pair
from offloadarch.support.demangling import without_result
from offloadarch.support.errors import AnswerIsNo
from offloadarch.support.notes import Note
from offloadarch.support.wording import counted, escaped, listed

_KERNELS_SHOWN = 3
_NAME_WIDTH = 100


def lines(comparison: Comparison) -> Iterator[str]:
    """Yield a line for each pair, with its worst kernels below it, and last the shortest list."""
    # The processors of one family often have the same worst kernels, which are shown only once.
    shown: dict[tuple[KernelVerdict, ...], Pair] = {}
    for pair in comparison.pairs:
        yield _headline(pair)
        worst = tuple(kernel for kernel in pair.kernels[:_KERNELS_SHOWN] if kernel.verdict in ("differs", "unsafe"))
        if worst in shown:
            yield f"  the worst kernels are as for {shown[worst].target}"
        elif worst:
            shown[worst] = pair
            for kernel in worst:
                yield f"  {kernel.verdict}: {_shortened(kernel.name)}"
                yield f"    {escaped(kernel.reason)}"
    if comparison.suggested:
        yield "The evidence suggests this list, but does not prove it:"
        yield ";".join(map(str, comparison.suggested))
    yield "The shortest safe list:"
    yield ";".join(map(str, comparison.shortest))


def check(comparison: Comparison) -> None:
    """Raise AnswerIsNo if a pair is unsafe."""
    unsafe = [f"{pair.instead} for {pair.target}" for pair in comparison.pairs if pair.verdict == "unsafe"]
    if unsafe:
        reason = f"it is unsafe to use {listed(unsafe)}."
        advice = "Mend the source, build the list above, or accept a kernel that is right under both with {}."
        raise AnswerIsNo(Note("not-covered", listed(unsafe), reason, advice, "ignore"))


def _headline(pair: Pair) -> str:
    counts = Counter(kernel.verdict for kernel in pair.kernels)
    tally = listed(f"{counts[verdict]:,} {verdict}" for verdict in reversed(VERDICTS) if counts[verdict])
    saving = counted(pair.bytes, "byte")
    return f"{pair.target} -> {pair.instead}: {pair.verdict} (kernels: {tally}); leaving it out saves {saving}"


def _shortened(name: str) -> str:
    name = escaped(without_result(name))
    return name if len(name) <= _NAME_WIDTH else name[: _NAME_WIDTH - 3] + "..."
