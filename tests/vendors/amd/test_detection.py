import pytest

import offloadarch
from helpers import CPU, SRAM_ECC, gpu, ids, run, tool, topology, write
from offloadarch.core.machines.local import detect


def found(root, physical=False, **environment):
    return " ".join(str(device.target_id) for device in detect(str(root), environment, physical).devices)


def notes(root, **environment):
    return " ".join(map(str, detect(str(root), environment, False).notes))


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (gpu(90010), "gfx90a"),
        (gpu(90012), "gfx90c"),
        (gpu(110501, cpu_cores_count=32), "gfx1151"),
        (gpu(None, device_id=0x15DD, cpu_cores_count=8), "gfx902"),
        (gpu(0, device_id=0x6860), "gfx900"),
        (gpu(100300, device_id=0x73DF), "gfx1031"),
        (gpu(110000, device_id=0x73DF), "gfx1100"),
        (gpu(100307), "gfx1036"),
        (gpu(90400), "gfx942"),
        (gpu(90401), "gfx942"),
        (gpu(140000), "gfx1400"),
        (gpu(90402, capability=SRAM_ECC, capability2=0), "gfx942:sramecc+"),
        (gpu(90006, capability=0x00180000), "gfx906:sramecc-"),
        (gpu(110000, capability=SRAM_ECC), "gfx1100"),
        ({"simd_count": 4, "gfx_target_version": 120001}, "gfx1201"),
    ],
)
def test_one_node(tmp_path, node, expected):
    assert found(topology(tmp_path, node)) == expected


def test_nodes_come_in_numeric_order(tmp_path):
    assert found(topology(tmp_path, CPU, gpu(110000), *[CPU] * 7, gpu(120000))) == "gfx1100 gfx1200"


def test_bad_nodes_are_noted_and_hide_no_other(tmp_path):
    root = topology(tmp_path, None, gpu(0, vendor_id=0, device_id=0), {}, gpu(110000))
    assert found(root) == "gfx1100"
    assert all(words in notes(root) for words in ("can't read KFD node 1", "node 2: it is unidentified", "KFD node 3"))


def test_a_node_without_its_render_device_is_skipped(tmp_path):
    root = topology(tmp_path, gpu(110000, drm_render_minor=128), gpu(120000, drm_render_minor=129))
    write(root, {"dev/dri/renderD129": ""})
    assert found(root) == found(root, ROCR_VISIBLE_DEVICES="0") == "gfx1200"
    assert found(root, HSA_OVERRIDE_GFX_VERSION_1="12.0.1") == "gfx1201"
    assert found(root, physical=True) == "gfx1100 gfx1200"


def test_details(tmp_path):
    node = gpu(90010, device_id=0x740F, simd_count=416, domain=1, location_id=0x6309, unique_id=0xAB)
    (device,) = offloadarch.detect(sysroot=topology(tmp_path, node)).devices
    assert (device.product, device.compute_units, device.pci_address) == ("Instinct MI210", 104, "0001:63:01.1")
    assert (device.processor, device.architecture, device.kind, device.uuid) == (
        "gfx90a",
        "cdna2",
        "dcgpu",
        "GPU-00000000000000ab",
    )


@pytest.fixture
def three(tmp_path):
    return topology(tmp_path, gpu(110000, unique_id=0xAA11 << 48), gpu(110001, unique_id=0xAA22 << 48), gpu(110002))


@pytest.mark.parametrize(
    ("environment", "steppings"),
    [
        ({"ROCR": "2,0"}, "20"),
        ({"ROCR": ""}, ""),
        ({"ROCR": " 0x1 , 02"}, "12"),
        ({"ROCR": "1,1,0"}, "1"),
        ({"ROCR": "0,7,1"}, "0"),
        ({"ROCR": "0,-1,1"}, "0"),
        ({"ROCR": "gpu-AA2,0"}, "10"),
        ({"ROCR": "2,GPU-aa,0"}, "2"),
        ({"ROCR": "GPU-XX"}, ""),
        ({"HIP": "1,1,0"}, "10"),
        ({"HIP": "0,01,2"}, "0"),
        ({"HIP": "0, 1"}, "0"),
        ({"HIP": ""}, ""),
        ({"HIP": "GPU-aa"}, "0"),
        ({"HIP": "GPU-AA22"}, ""),
        ({"ROCR": "2,1", "HIP": "1"}, "1"),
        ({"CUDA": "2"}, "2"),
        ({"CUDA": "2", "HIP": "0"}, "0"),
    ],
)
def test_visibility(three, environment, steppings):
    variables = {f"{name}_VISIBLE_DEVICES": value for name, value in environment.items()}
    assert found(three, **variables).split() == [f"gfx110{stepping}" for stepping in steppings]
    assert found(three, physical=True, **variables) == "gfx1100 gfx1101 gfx1102"


def test_no_gpu_names_the_variable(three, monkeypatch):
    monkeypatch.setenv("OFFLOADARCH_SYSROOT", str(three))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(offloadarch.OffloadArchError, match="CUDA_VISIBLE_DEVICES='' hides 3 of 3"):
        ids("native")


def test_overrides(three, monkeypatch):
    assert (
        found(three, HSA_OVERRIDE_GFX_VERSION="10.3.0", HSA_OVERRIDE_GFX_VERSION_2="11.5.1")
        == "gfx1030 gfx1151 gfx1030"
    )
    assert found(three, physical=True, HSA_OVERRIDE_GFX_VERSION="bad") == "gfx1100 gfx1101 gfx1102"
    for bad in ("", "11.0", "gfx1100", "11.0.0.0", "64.0.0", "11.0.256"):
        with pytest.raises(offloadarch.OffloadArchError, match="three decimal numbers"):
            found(three, HSA_OVERRIDE_GFX_VERSION=bad)
    monkeypatch.setenv("OFFLOADARCH_SYSROOT", str(three))
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "9.0.10")
    result = offloadarch.resolve("native")
    assert result.processors == ["gfx90a"] and "HSA_OVERRIDE_GFX_VERSION=9.0.10" in result.notes[0]


@pytest.mark.parametrize(
    ("nodes", "noretry", "environment", "expected"),
    [
        ([gpu(90402)], None, {}, "gfx942"),
        ([gpu(90402)], -1, {}, "gfx942:xnack-"),
        ([gpu(90402)], 0, {}, "gfx942:xnack+"),
        ([gpu(90402)], None, {"HSA_XNACK": "0"}, "gfx942:xnack-"),
        ([gpu(90402)], 1, {"HSA_XNACK": "1"}, "gfx942:xnack+"),
        ([gpu(90402)], None, {"HSA_XNACK": "yes"}, "gfx942"),
        ([gpu(90402, device_id=0x74B5)], -1, {"HSA_XNACK": "1"}, "gfx942"),
        ([gpu(90402), gpu(100306)], 0, {"HSA_XNACK": "1", "ROCR_VISIBLE_DEVICES": "0"}, "gfx942:xnack-"),
        ([gpu(90008)], -1, {"HSA_XNACK": "1"}, "gfx908:xnack-"),
        ([gpu(90008)], None, {"HSA_XNACK": "1"}, "gfx908"),
        ([gpu(90002)], -1, {}, "gfx902:xnack+"),
        ([gpu(100100)], None, {}, "gfx1010:xnack-"),
        ([gpu(90402, capability=SRAM_ECC)], None, {"HSA_ENABLE_SRAMECC": "0"}, "gfx942:sramecc-"),
        ([gpu(120500, capability=SRAM_ECC)], -1, {"HSA_XNACK": "0"}, "gfx1250:sramecc+"),
        ([gpu(120500, capability=0)], None, {"HSA_DISABLE_GFX12_STRICT": "0"}, "gfx1250-strict:sramecc-"),
        ([gpu(120500, capability=1 << 22)], None, {"HSA_DISABLE_GFX12_STRICT": "0"}, "gfx1250:sramecc-"),
    ],
)
def test_modes(tmp_path, nodes, noretry, environment, expected):
    root = topology(tmp_path, *nodes)
    if noretry is not None:
        write(root, {"sys/module/amdgpu/parameters/noretry": f"{noretry}\n"})
    assert found(root, **environment) == expected


def test_without_kfd(tmp_path):
    def card(address, device, block=None, drm=None, vendor=0x1002, pci_class=0x030000):
        folder = tmp_path / "sys/bus/pci/devices" / address
        write(folder, {"vendor": f"{vendor:#x}\n", "device": f"{device:#06x}\n", "class": f"{pci_class:#08x}\n"})
        if block:
            write(
                folder / "ip_discovery/die/0/GC/0",
                dict(zip(("major", "minor", "revision"), block.split("."), strict=True)),
            )
        if drm:
            (tmp_path / "sys/class/drm" / drm).mkdir(parents=True)
            (tmp_path / "sys/class/drm" / drm / "device").symlink_to(folder)

    card("0000:01:00.0", 0xFFFF, "9.4.2", "card1")
    card("0000:02:00.0", 0xFFFF, "11.0.3", "card0")
    card("0000:03:00.0", 0x74A1, pci_class=0x120000)
    card("0000:04:00.0", 0xFFFF, "14.9.9", "card2")
    card("0000:05:00.0", 0x744C, vendor=0x8086, drm="card3")
    card("0000:06:00.1", 0xAB30, pci_class=0x040300)
    assert found(tmp_path) == "gfx90a:xnack- gfx1101 gfx942:xnack-"
    assert "GC 14.9.9" in notes(tmp_path) and "ab30" not in notes(tmp_path)


def test_a_missing_root_is_an_error(tmp_path):
    with pytest.raises(offloadarch.OffloadArchError, match="not a folder"):
        offloadarch.detect(sysroot=tmp_path / "absent")


def test_the_same_processors_as_llvm(tmp_path):
    root = topology(tmp_path, *map(gpu, (90010, 90012, 90402, 100300, 110501, 120001, 120500)))
    if run(tool("unshare"), "-rm", "true", status=None).returncode:
        pytest.skip("needs mount namespaces")
    mounts = 'mount --bind "$1/sys/class" /sys/devices/virtual && exec "$2"'
    theirs = run("unshare", "-rm", "sh", "-c", mounts, "-", root, tool("offload-arch-22")).stdout.split()
    assert [device.processor for device in offloadarch.detect(sysroot=root).devices] == theirs


def test_a_detection_is_true_only_with_a_gpu(tmp_path):
    nothing = offloadarch.detect(sysroot=tmp_path)
    assert not nothing and nothing.devices == () and "no KFD topology" in nothing.notes[0]
    assert (nothing.schema, nothing.hip, nothing.cuda_driver, nothing.system) == (1, None, None, "linux")
    assert offloadarch.detect(sysroot=topology(tmp_path, gpu(90402)))


def test_a_product_never_contradicts_the_processor(tmp_path):
    (device,) = offloadarch.detect(sysroot=topology(tmp_path, gpu(110000, device_id=0x73DF))).devices
    assert (device.processor, device.product) == ("gfx1100", None)


def test_partitions_and_whole_gpus_on_one_slot(tmp_path):
    def seen(name, *nodes):
        devices = offloadarch.detect(sysroot=topology(tmp_path / name, *nodes)).devices
        return [(device.pci_address, device.is_partition) for device in devices]

    assert seen("one", gpu(90402, location_id=0x503)) == [("0000:05:00.0", True)]
    whole = [("0000:05:00.0", False), ("0000:05:00.1", False)]
    assert seen("two", gpu(110000, location_id=0x500), gpu(110000, location_id=0x501)) == whole
    (tmp_path / "functions/sys/bus/pci/devices/0000:05:00.1").mkdir(parents=True)
    assert seen("functions", gpu(90402, location_id=0x500), gpu(90402, location_id=0x501)) == whole
