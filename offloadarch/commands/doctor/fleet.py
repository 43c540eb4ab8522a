"""Reads `--runs-on` as machines: `native` and a saved file are one with all its GPUs, and a named GPU is one alone."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from offloadarch.commands.doctor import this_machine
from offloadarch.commands.doctor.machine import Gpu, Machine
from offloadarch.commands.doctor.options import DoctorRequest
from offloadarch.commands.resolve.world import Host
from offloadarch.core import catalog, loading
from offloadarch.core.catalog import products
from offloadarch.core.catalog.model import Version
from offloadarch.core.machines import model
from offloadarch.core.machines.model import Gpus
from offloadarch.core.target_id import TargetId, facts
from offloadarch.core.vendor import vendors
from offloadarch.selection.expansion import Expansion
from offloadarch.selection.gpus import gpus_in
from offloadarch.selection.items import Item, parse_in_order
from offloadarch.selection.request import Request
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import quoted


class Fleet(NamedTuple):
    machines: list[Machine]
    notes: list[Note]


def for_request(request: DoctorRequest, environment: Mapping[str, str]) -> Fleet:
    driver, hip = _stated_driver(request.driver), _stated_hip(request.rocm)
    if request.since and request.runs_on is None:
        fleet = Fleet(_every_known_gpu(), [])
    else:
        fleet = _Selection(request.runs_on or "native", environment).fleet()
    machines = [
        each._replace(driver=each.driver._replace(release=each.driver.release or driver), hip=each.hip or hip)
        for each in fleet.machines
    ]
    return Fleet(list(dict.fromkeys(machines)), fleet.notes)


def _stated_driver(text: str | None) -> Version | None:
    release = None if text is None else vendors()["nvidia"].read_release(text)
    if text is not None and release is None:
        fix = "Give {} either number that nvidia-smi prints, such as 535.104.05 or 12.2."
        raise failure("bad-option", "driver", f"{quoted(text)} is not a version of NVIDIA's driver.", fix, "driver")
    return release


def _stated_hip(text: str | None) -> Version | None:
    release = None if text is None else vendors()["amd"].read_release(text)
    if text is not None and release is None:
        fix = "Give {} the one that the machines have, such as 6.4."
        raise failure("bad-option", "rocm", f"{quoted(text)} is not a ROCm release.", fix, "rocm")
    return release


def _every_known_gpu() -> list[Machine]:
    targets = sorted(TargetId(processor=each.name) for each in catalog.processors().values() if each.is_concrete)
    return [_one_gpu(str(target), target) for target in targets]


def _one_gpu(name: str, target: TargetId) -> Machine:
    return Machine(name, (Gpu(target),), cpu=products.cpu_of(name) or facts(target).cpu)


class _Selection:
    def __init__(self, selection: str, environment: Mapping[str, str]) -> None:
        self._selection = selection
        self._environment = environment
        self._host = Host(Request(""))
        self._gpus, self._notes = gpus_in(selection, self._host)
        self._picks = Expansion(selection, self._host, modes=True).kept()

    def fleet(self) -> Fleet:
        machines = [machine for item in parse_in_order(self._selection) for machine in self._machines(item, "")]
        # Whether HIP lists a GPU is judged later, by the HIP that the libraries would use.
        is_here = self._host.detected() is not None
        notes = [note for note in self._notes if not (is_here and note.code == "unsupported")]
        return Fleet([machine for machine in machines if machine.gpus], notes)

    def _machines(self, item: Item, within: str) -> Iterator[Machine]:
        if item.negated:
            return
        targets = self._targets_of(item.text + within)
        content = None if item.path is None else self._host.read(item.path)
        if item.name == "native":
            yield self._this_machine(item.typed, targets)
        elif isinstance(content, Gpus):
            for number, saved in enumerate(content.machines, start=1):
                yield _saved_machine(f"{item.typed} #{number}" if content.machines[1:] else item.typed, saved, targets)
        elif isinstance(content, str):
            for inner in parse_in_order(content, in_file=True):
                yield from self._machines(inner, f" in {item.text}")
        else:
            is_one_gpu = len(targets) == 1 and len(item.targets) == 1
            yield from (_one_gpu(item.typed if is_one_gpu else str(target), target) for target in targets)

    def _targets_of(self, origin: str) -> list[TargetId]:
        """Return the GPUs that one item brings into the selection, without those that a `no-` item removes."""
        picked = (target for target, claim in self._picks.items() if origin in claim.origins)
        return sorted({gpu for target in picked for gpu in loading.rule(target).gpus(target) if gpu in self._gpus})

    def _this_machine(self, name: str, targets: Sequence[TargetId]) -> Machine:
        here = self._host.detected()
        assert here is not None
        gpus = tuple(gpu for target in targets for gpu in this_machine.gpus(target, here.devices, self._environment))
        return Machine(
            name, gpus, here.runtime("nvidia"), here.runtime("amd").release, here.cpu, here.system, is_here=True
        )


def _saved_machine(name: str, saved: model.Machine, targets: Sequence[TargetId]) -> Machine:
    products_by_target = {device.target_id: device.product for device in reversed(saved.devices)}
    gpus = tuple(Gpu(target, products_by_target[target]) for target in targets if target in products_by_target)
    return Machine(name, gpus, saved.runtime("nvidia"), saved.runtime("amd").release, saved.cpu, saved.system)
