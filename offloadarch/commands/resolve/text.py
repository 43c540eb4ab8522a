"""Runs `resolve` and `emit`. Other commands share its options, so it imports the resolver only when that runs."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal

from offloadarch.commands import output
from offloadarch.selection.request import Command, Request, joined, words
from offloadarch.support.errors import failure
from offloadarch.support.wording import escaped, listed

Format = output.ListFormat
Generics = Literal["keep", "expand", "fold"]

_FORMATS_WITH_FLAGS = ("flags", "json", "cmake module", "meson snippet")


def request(
    selection: Sequence[str] | None = None,
    offload_arch: Sequence[str] | None = None,
    compiler: str | None = None,
    compiler_flag: Sequence[str] | None = None,
    llvm: str | None = None,
    rocm: str | None = None,
    cuda: str | None = None,
    supported: Sequence[str] | None = None,
    require: Sequence[str] | None = None,
    generics: str = "keep",
    fallback: Sequence[str] | None = None,
    skip_unsupported: bool = False,
    strict: bool = False,
    allow_empty: bool = False,
    runs_on: Sequence[str] | None = None,
    compress: bool = False,
) -> Request:
    """Make a request from the command line's options."""
    if not selection and not offload_arch:
        fix = "Name targets, families or products: 'cdna;rdna3', native."
        raise failure("bad-selection", "", "there is no selection.", fix)
    flags = tuple(compiler_flag or ())
    return Request(
        joined([*_phrases(selection or ()), *(offload_arch or ())]),
        compilers=() if compiler is None else (Command(compiler, flags),),
        llvm=llvm,
        rocm=rocm,
        cuda=cuda,
        compiler_flags=flags,
        supported=given(supported),
        require=words(joined(require or ())),
        generics=generics,
        fallback=given(fallback),
        skip_unsupported=skip_unsupported,
        strict=strict,
        allow_empty=allow_empty,
        runs_on=given(runs_on),
        compress=compress,
        cache_dir=_cache_dir() if compiler else None,
    )


def _phrases(arguments: Sequence[str]) -> list[str]:
    """Join plain words with spaces again, as a shell splits the name RX 7900 XTX into three arguments."""
    phrases: list[str] = []
    for are_plain_words, neighbours in groupby(arguments, key=str.isalnum):
        run_of_words = list(neighbours)
        phrases += [" ".join(run_of_words)] if are_plain_words else run_of_words
    return phrases


def given(items: Sequence[str] | None) -> str | None:
    """Join the values of a repeatable option into one selection, or return None if it was not given."""
    return joined(items) if items else None


def run(request: Request, form: str, explain: bool = False, file: str | None = None, tool: str | None = None) -> None:
    if request.compress and (tool is not None or form not in _FORMATS_WITH_FLAGS):
        reason = "--compress adds compiler flags, and this output has none."
        raise failure("bad-option", "compress", reason, "Use it with --format flags or json, and without --for.")
    if tool is not None:
        from offloadarch.commands.env import text as steer

        steer.words(request, tool, form)
        return
    from offloadarch.builds.emit import EMITTERS
    from offloadarch.builds.emit.values import Values
    from offloadarch.commands.resolve.command import resolve
    from offloadarch.compilers.compiler import vendors_of
    from offloadarch.support.files import write_text

    resolution = resolve(request)
    vendors = vendors_of(request.compilers[0].program if request.compilers else "")
    text = EMITTERS[form](Values(resolution, request.selection, vendors, output.as_flag))
    if explain:
        for target in resolution.targets:
            output.say(escaped(f"note: {target} comes from {listed(resolution.origins[target])}."))
    output.notes(resolution.details)
    if file is None or file == "-":
        output.result(text)
    else:
        write_text(file, text)


def write_headers(request: Request | None, folder: str) -> None:
    from offloadarch.builds.emit import headers
    from offloadarch.commands.resolve.command import resolve

    if request is None:
        headers.write(folder)
        return
    resolution = resolve(request)
    output.notes(resolution.details)
    headers.write(folder, resolution.targets, request.amd_flags)


def _cache_dir() -> str:
    import platformdirs

    return platformdirs.user_cache_dir("offloadarch", appauthor=False)
