"""Choose GPU offload targets for CMake and Meson builds.

Each function imports its command when it is called, so that importing this package stays quick.
"""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from offloadarch.core.target_id import TargetId
from offloadarch.support.errors import OffloadArchError

if TYPE_CHECKING:
    from offloadarch.commands.audit.findings import Audit
    from offloadarch.commands.compare.model import Comparison
    from offloadarch.commands.doctor.diagnosis import Diagnosis
    from offloadarch.commands.slim.report import Slimming
    from offloadarch.core.machines.model import Detection
    from offloadarch.judge.inspection import Inspection
    from offloadarch.selection.resolution import Resolution

__all__ = ["OffloadArchError", "TargetId", "audit", "compare", "detect", "doctor", "inspect", "resolve", "slim"]

Selection = str | Iterable[str | TargetId]
Path = str | os.PathLike[str]


def resolve(
    selection: Selection,
    *,
    compiler: Path | None = None,
    compiler_flags: Sequence[str] = (),
    llvm: str | int | None = None,
    rocm: str | None = None,
    cuda: str | None = None,
    supported: Selection | None = None,
    require: str | Iterable[str] = (),
    generics: str = "keep",
    fallback: Selection | None = None,
    skip_unsupported: bool = False,
    strict: bool = False,
    allow_empty: bool = False,
    runs_on: Selection | None = None,
    cache_dir: Path | None = None,
    compress: bool = False,
) -> "Resolution":
    """Turn a selection into target IDs. The options are those of `offloadarch resolve`.

    The compiler's answers are cached only if `cache_dir` is given. Raises OffloadArchError.
    """
    from offloadarch.commands.resolve import command
    from offloadarch.selection.request import Command, Request, words

    flags = (compiler_flags,) if isinstance(compiler_flags, str) else tuple(compiler_flags)
    request = Request(
        _text(selection) or "",
        compilers=() if compiler is None else (Command(os.fspath(compiler), flags),),
        llvm=None if llvm is None else str(llvm),
        rocm=None if rocm is None else str(rocm),
        cuda=None if cuda is None else str(cuda),
        compiler_flags=flags,
        supported=_text(supported),
        require=words(_text(require) or ""),
        generics=generics,
        fallback=_text(fallback),
        skip_unsupported=skip_unsupported,
        strict=strict,
        allow_empty=allow_empty,
        runs_on=_text(runs_on),
        cache_dir=_path(cache_dir),
        compress=compress,
    )
    return command.resolve(request)


def detect(*, physical: bool = False, sysroot: Path | None = None) -> "Detection":
    """Return this machine's GPUs, as the runtime will see them. With none, the result is false, and `notes` say why."""
    from offloadarch.commands.detect import command

    return command.detect(physical, _path(sysroot))


def inspect(
    paths: Path | Iterable[Path], *, expect: Selection | None = None, runs_on: Selection | None = None
) -> "Inspection":
    """Return the targets that built files hold. The options are those of `offloadarch inspect`.

    The result is false if it has `problems`. Raises OffloadArchError if a file can't be read.
    """
    from offloadarch.commands.inspect import command
    from offloadarch.commands.inspect.command import InspectRequest

    return command.inspect(InspectRequest(_paths(paths), _text(expect), _text(runs_on)))


def doctor(
    paths: Path | Iterable[Path] = (),
    *,
    runs_on: Selection | None = None,
    driver: str | None = None,
    rocm: str | None = None,
    strict: bool = False,
    ignore: str | Iterable[str] = (),
    since: Path | Iterable[Path] = (),
) -> "Diagnosis":
    """Return whether some files will run on some GPUs. The options are those of `offloadarch doctor`.

    By default it asks about the active environment, on this machine. The result is false if a library fails.
    """
    from offloadarch.commands.doctor import command
    from offloadarch.commands.doctor.request import DoctorRequest

    request = DoctorRequest(_paths(paths), _text(runs_on), driver, rocm, strict, _paths(ignore), _paths(since))
    return command.doctor(request)


def slim(
    paths: Path | Iterable[Path],
    *,
    runs_on: Selection,
    output: Path | None = None,
    in_place: bool = False,
    dry_run: bool = False,
    keep_ptx: bool = False,
    ignore: str | Iterable[str] = (),
) -> "Slimming":
    """Remove the device code that some GPUs would never load. The options are those of `offloadarch slim`.

    Give exactly one of `output`, `in_place` and `dry_run`. Raises OffloadArchError.
    """
    from offloadarch.commands.slim import command
    from offloadarch.commands.slim.request import SlimRequest

    request = SlimRequest(_paths(paths), _text(runs_on), _path(output), in_place, dry_run, keep_ptx, _paths(ignore))
    return command.slim(request)


def audit(
    paths: Path | Iterable[Path],
    *,
    targets: Selection | None = None,
    include_dirs: Path | Iterable[Path] = (),
    build_dir: Path | None = None,
    fix: bool = False,
    strict: bool = False,
    like: str | None = None,
    compiler: Path | None = None,
    jobs: int | None = None,
) -> "Audit":
    """Return the guards and lists that some targets would break. The options are those of `offloadarch audit`.

    The result is false if one of its `findings` is an error.
    """
    from offloadarch.commands.audit import command
    from offloadarch.commands.audit.request import AuditRequest

    request = AuditRequest(
        _paths(paths),
        targets=_text(targets),
        include_dirs=_paths(include_dirs),
        build_dir=_path(build_dir),
        fix=fix,
        diff=True,
        strict=strict,
        like=like,
        compiler=_path(compiler),
        jobs=jobs,
    )
    return command.audit(request)


def compare(
    paths: Path | Iterable[Path] = (),
    *,
    build_dir: Path | None = None,
    targets: Selection | None = None,
    ignore: str | Iterable[str] = (),
    jobs: int | None = None,
) -> "Comparison":
    """Return which targets some kernels really need. The options are those of `offloadarch compare`.

    The result is false if one of its `pairs` is unsafe.
    """
    from offloadarch.commands.compare import command
    from offloadarch.commands.compare.model import CompareRequest

    patterns = (ignore,) if isinstance(ignore, str) else tuple(ignore)
    return command.compare(CompareRequest(_paths(paths), _path(build_dir), _text(targets), patterns, jobs))


def _text(selection: Selection | None) -> str | None:
    from offloadarch.selection.request import joined

    if selection is None:
        return None
    return str(selection) if isinstance(selection, str | TargetId) else joined(selection)


def _path(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def _paths(paths: Path | Iterable[Path]) -> tuple[str, ...]:
    return (os.fspath(paths),) if isinstance(paths, str | os.PathLike) else tuple(os.fspath(path) for path in paths)
