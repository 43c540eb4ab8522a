"""Asks nvcc which targets it builds."""

import os
import re

from offloadarch.compilers.cuda_toolkit import spelling
from offloadarch.compilers.probing.probe import Probe
from offloadarch.core import refusal_reasons
from offloadarch.core.compiler import Refusal
from offloadarch.core.target_id import TargetId
from offloadarch.vendors.nvidia import rules as nvidia


class NvccProbe(Probe):
    """A dry run checks every target and the host compiler. A real run would spend seconds in CUDA's headers."""

    source_name = "probe.cu"
    source_text = "\n"
    host_only_advice = "Remove it or, if it is the host compiler's, write -Xcompiler {}."
    baseline = TargetId(processor="sm_75")

    def build_command(self, targets: list[TargetId]) -> list[str]:
        return [*self.command, "--dryrun", *spelling.flags(targets), "-c", self.source, "-o", self.new_output_path()]

    def attempt(self, targets: list[TargetId]) -> dict[TargetId, Refusal]:
        plan = self.run(self.build_command(targets))
        # A refusal comes before the plan, which names the real nvcc's folder also when it is called through a wrapper.
        full_plan = self.run(self.build_command([])) if plan.status else plan
        for folder in re.findall(r"^#\$ _HERE_=(.*\S)", full_plan.output, re.MULTILINE):
            self.invocation.watch(folder, os.path.join(folder, "nvcc"))
        if plan.status == 0:
            return {}

        names = re.findall(r"Unsupported gpu architecture '([^']+)'", plan.output)
        named = [target for target in targets if str(target) in names or str(nvidia.twin(target)) in names]
        return {target: self._lacks(target) for target in named} or self.one_by_one(targets, plan)

    def _lacks(self, target: TargetId) -> Refusal:
        return self.unknown(refusal_reasons.outside_toolkit(target, self.invocation.banner.release))

    def meaning(self, word: str) -> list[TargetId]:
        """Return the targets that nvcc builds for `-arch=WORD`, such as `-arch=all-major`."""
        with self.workspace():
            plan = self.run([*self.build_command([]), f"-arch={word}"])
        targets = {nvidia.read(name) for name in _packed_images(plan.output)}
        known = sorted(target for target in targets if target)
        if not known:
            raise self.broken(plan)
        return known


def _packed_images(plan: str) -> list[str]:
    """Return the names of the images that a dry run passes to fatbinary, which has had two ways to spell them."""
    cubins = [f"sm_{number}" for number in re.findall(r"kind=elf,sm=(\w+)", plan)]
    ptx = [f"compute_{number}" for number in re.findall(r"kind=ptx,sm=(\w+)", plan)]
    return [*cubins, *ptx, *re.findall(r"profile=(\w+)", plan)]
