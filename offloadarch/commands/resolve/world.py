"""Gives the resolver what it may not fetch itself: this machine's GPUs, files, and the compilers of a request."""

import os
from collections.abc import Mapping, Sequence

from offloadarch.commands.resolve.at_file import STANDARD_INPUT, read_at_file
from offloadarch.commands.resolve.builders import Builders
from offloadarch.compilers.probing.answers import BrokenCompiler
from offloadarch.core import catalog
from offloadarch.core.catalog.model import VendorName
from offloadarch.core.machines.model import Gpus, Machine
from offloadarch.core.target_id import TargetId
from offloadarch.selection import resolver
from offloadarch.selection.ports import Builder, Built
from offloadarch.selection.request import Request
from offloadarch.selection.resolution import Resolution
from offloadarch.support.notes import Note
from offloadarch.vendors.nvidia import rules as nvidia


class Host:
    """The real `World` for one request. It detects GPUs and reads each file once, and only when asked."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._builders = Builders(request)
        self._files: dict[str, str | Gpus | Built] = {}
        self._detection: Machine | None = None

    def resolve(self) -> Resolution:
        """Run the resolver, and add what a build wants to know about how the answer came about."""
        notes: list[Note] = []
        while True:
            try:
                resolution = resolver.resolve(self._request, self)
                break
            except BrokenCompiler as error:
                notes.append(self._builders.drop_broken(error))
        has_dropped_a_compiler = bool(notes)
        notes += [*resolution.details, *self._builders.notes_on(resolution.targets)]
        compression, remarks = self._compression(resolution.targets)
        result = Resolution.of(resolution.targets, [*notes, *remarks], resolution.origins)
        result.compression = compression
        result.asked = tuple(dict.fromkeys(f"{compiler.name} ({compiler.path})" for compiler in self._builders.asked))
        result.depends_on = self._files_used()
        result.inputs = None if has_dropped_a_compiler else self._inputs()
        result.products = resolution.products or self._products_detected()
        return result

    def builders(self, vendor: VendorName) -> list[Builder]:
        return self._builders.of_vendor(vendor)

    def gpus(self) -> Gpus:
        if self._detection is None:
            from offloadarch.core.machines import local

            self._detection = local.detect(None, os.environ, physical=False)
        return Gpus.of([self._detection])

    def detected(self) -> Machine | None:
        """Return this machine's GPUs if the selection has asked for them, and else None."""
        return self._detection

    def read(self, path: str) -> str | Gpus | Built:
        if path != STANDARD_INPUT:
            path = os.path.abspath(os.path.expanduser(path))
        if path not in self._files:
            self._files[path] = read_at_file(path)
        return self._files[path]

    def nvcc_targets(self, word: str) -> list[TargetId]:
        from offloadarch.core.catalog import releases

        for compiler in self._builders.compilers:
            targets = compiler.nvcc_targets(word)
            if targets:
                return targets
        newest = releases.matching("cuda", self._request.cuda or ">0")[-1]
        return nvidia.nvcc_meaning(word, newest.supported)

    def _compression(self, targets: Sequence[TargetId]) -> tuple[Mapping[str, tuple[str, ...]], Sequence[Note]]:
        if not self._request.compress:
            return {}, ()
        from offloadarch.compilers.llvm import compression

        return compression.choose(targets, self._builders.compilers, self._request.rocm, self._request.cuda)

    def _files_used(self) -> tuple[str, ...]:
        paths = [*self._files, *(compiler.path for compiler in self._builders.asked), catalog.overlay_path()]
        return tuple(path for path in dict.fromkeys(paths) if path and os.path.isfile(path))

    def _inputs(self) -> tuple[str, ...] | None:
        """Return the files on which the answer depends, or None if it may change while they all stay the same."""
        if self._detection is not None or self._files:
            return None
        overlay = catalog.overlay_path()
        paths = [overlay] if overlay else []
        for compiler in self._builders.asked:
            if compiler.inputs is None:
                return None
            paths += compiler.inputs
        return tuple(dict.fromkeys(paths))

    def _products_detected(self) -> tuple[tuple[str, str], ...]:
        saved = [content for content in self._files.values() if isinstance(content, Gpus)]
        machines = saved if self._detection is None else [*saved, self.gpus()]
        return tuple(product for machine in machines for product in machine.products)
