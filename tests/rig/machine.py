"""A complete KFD topology, made from a short description of a machine."""

from typing import NamedTuple

from helpers import SRAM_ECC, write
from offloadarch.vendors.amd.vendor import PART as AMD

TOPOLOGY = "sys/devices/virtual/kfd/kfd/topology"
_NO_PCI_ID = 0xFFF0


class Gpu(NamedTuple):
    processor: str
    sramecc: bool = False
    device_id: int = _NO_PCI_ID
    partitions: int = 1
    # The bus, and the PCI function on it. By default, each GPU has a bus of its own.
    bus: int | None = None
    function: int = 0


class Machine(NamedTuple):
    gpus: tuple[Gpu, ...]
    noretry: int = -1

    def xnack(self):
        """The kernel's part (kfd_process_xnack_mode): the default, and whether a process may ask for it."""

        def allows(gpu, asked):
            if AMD.version(gpu.processor) < (9,):
                return True
            if AMD.version(gpu.processor) >= (10,):
                return False
            if asked and gpu.processor in ("gfx90a", "gfx942", "gfx950"):
                return True
            return self.noretry == 0 if self.noretry >= 0 else gpu.processor in ("gfx902", "gfx904", "gfx909", "gfx90c")

        return [all(allows(gpu, asked) for gpu in self.gpus) for asked in (False, True)]

    def nodes(self):
        return [(card, gpu, part) for card, gpu in enumerate(self.gpus) for part in range(gpu.partitions)]

    def write(self, root):
        nodes = self.nodes()
        files = {
            "generation_id": "1\n",
            "system_properties": _text(platform_oem=0, platform_id=0, platform_rev=0),
            **_node(0, 0, _text(cpu_cores_count=1, simd_count=0, mem_banks_count=1, io_links_count=len(nodes)), heap=0),
        }
        for number, (card, gpu, part) in enumerate(nodes, 1):
            files |= _node(number, 1000 + number, _properties(number, card, gpu, part), heap=1)
            files[f"nodes/0/io_links/{number - 1}/properties"] = _link(0, number)
            files[f"nodes/{number}/io_links/0/properties"] = _link(number, 0)
            for level in (1, 2):
                cache = _text(processor_id_low=number << 24, level=level, size=16, cache_line_size=64, type=9)
                files[f"nodes/{number}/caches/{level - 1}/properties"] = cache + "sibling_map 1\n"
        write(root / TOPOLOGY, files)
        return write(root, {"sys/module/amdgpu/parameters/noretry": f"{self.noretry}\n"})


def uuid_digits(number):
    return f"{0xABC0DE0000000000 + number * 0x1100000000:016x}"


def _text(**values):
    return "".join(f"{key} {value}\n" for key, value in values.items())


def _node(number, gpu_id, properties, heap):
    memory = _text(heap_type=heap, size_in_bytes=1 << 33, flags=0, width=256, mem_clk_max=1000)
    files = {"gpu_id": f"{gpu_id}\n", "name": "stand-in\n", "properties": properties, "mem_banks/0/properties": memory}
    return {f"nodes/{number}/{name}": text for name, text in files.items()}


def _link(start, end):
    return _text(type=2, node_from=start, node_to=end, weight=20, max_bandwidth=32000, flags=1)


def _properties(number, card, gpu, part):
    major, minor, stepping = AMD.version(gpu.processor)
    return _text(
        cpu_cores_count=0, simd_count=64, mem_banks_count=1, caches_count=2, io_links_count=1, cpu_core_id_base=0,
        simd_id_base=number << 24, max_waves_per_simd=8, lds_size_in_kb=64, num_gws=64,
        wave_front_size=32 if major >= 10 else 64, array_count=2, simd_arrays_per_engine=1, cu_per_simd_array=8,
        simd_per_cu=4, max_slots_scratch_cu=32, gfx_target_version=major * 10000 + minor * 100 + stepping,
        vendor_id=0x1002, device_id=gpu.device_id, location_id=(gpu.bus or card + 3) << 8 | gpu.function | part,
        domain=0, drm_render_minor=127 + number, num_sdma_engines=2, num_sdma_queues_per_engine=8, num_cp_queues=24,
        max_engine_clk_fcompute=1700, fw_version=1000, capability=_capability(gpu, major),
        sdma_fw_version=100, unique_id=int(uuid_digits(number), 16), num_xcc=1,
    )  # fmt: skip


def _capability(gpu, major):
    doorbell = 2 if major >= 9 else 1 if major == 8 else 0
    return 0x408280 | doorbell << 12 | SRAM_ECC * gpu.sramecc
