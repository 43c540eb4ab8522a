"""Tools' output as people paste it. The samples have each tool's layout, with made-up values."""

import json

import pytest

import offloadarch
from helpers import cli, error
from offloadarch.core.machines.reports.report import machine_in

ROCMINFO = """ROCk module version 6.12.12 is loaded
*******
Agent 1
*******
  Name:                    AMD Ryzen 7 7840U w/ Radeon 780M Graphics
  Marketing Name:          AMD Ryzen 7 7840U w/ Radeon 780M Graphics
  Device Type:             CPU
  Chip ID:                 0(0x0)
*******
Agent 2
*******
  Name:                    gfx90a
  Marketing Name:          AMD Instinct MI210
  Device Type:             GPU
  Chip ID:                 29711(0x740f)
  BDFID:                   768
  ISA Info:
    ISA 1
      Name:                    amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-
*******
Agent 3
*******
  Name:                    gfx1151
  Marketing Name:          AMD Radeon Graphics
  ISA Info:
    ISA 1
      Name:                    amdgcn-amd-amdhsa--gfx1151
    ISA 2
      Name:                    amdgcn-amd-amdhsa--gfx11-generic
"""
NVIDIA_SMI = """+-----------------------------------------------------------------------------------------+
| NVIDIA-SMI 550.54.15              Driver Version: 550.54.15      CUDA Version: 12.4     |
|-----------------------------------------+------------------------+----------------------+
| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |
|=========================================+========================+======================|
|   0  NVIDIA A100-SXM4-80GB          On  |   00000000:07:00.0 Off |                    0 |
| N/A   30C    P0             60W /  400W |       0MiB /  81920MiB |      0%      Default |
+-----------------------------------------+------------------------+----------------------+
|   1  NVIDIA GeForce RTX 4070 ...    Off |   00000000:2D:00.0  On |                  N/A |
+-----------------------------------------+------------------------+----------------------+
"""
COLLECT_ENV = """PyTorch version: 2.5.1+cu124
Python platform: Linux-6.8.0-48-generic-x86_64-with-glibc2.35
CUDA runtime version: 12.6.77
GPU models and configuration:
GPU 0: NVIDIA L40S
GPU 1: Tesla T4

Nvidia driver version: 535.104.05
"""
LSPCI = """\
03:00.0 VGA compatible controller: Advanced Micro Devices, Inc. [AMD/ATI] Navi 31 [Radeon RX 7900 XTX] (rev c8)
03:00.1 Audio device: Advanced Micro Devices, Inc. [AMD/ATI] Navi 31 HDMI/DP Audio
00:02.0 VGA compatible controller: Intel Corporation AlderLake-S GT1 (rev 0c)
41:00.0 3D controller [0302]: NVIDIA Corporation Device [10de:2330] (rev a1)
"""
UUID = "GPU-00000000-1111-2222-3333-444444444444"
SAMPLES = {
    "rocminfo": (ROCMINFO, "gfx90a:sramecc+:xnack- gfx1151", None),
    "rocminfo through grep": ("  Name:   gfx1030\n      Name:   amdgcn-amd-amdhsa--gfx1030\n", "gfx1030", None),
    "nvidia-smi": (NVIDIA_SMI, "sm_80 sm_89", (12, 4)),
    "nvidia-smi -L": (f"GPU 0: NVIDIA H200 (UUID: {UUID})\n  MIG 1g.18gb Device 0: (UUID: MIG-1)\n", "sm_90", None),
    "nvidia-smi -q": (
        "Driver Version : 580.65.06\nCUDA Version : 13.0\n\nGPU 00000000:01:00.0\n    Product Name : NVIDIA GB10\n",
        "sm_121",
        (13, 0),
    ),
    "nvidia-smi as CSV": (
        "name, compute_cap, driver_version\nNVIDIA Graphics Device, 12.0, 570.86.10\n",
        "sm_120",
        (12, 8),
    ),
    "the same from a spreadsheet": (
        '"name";"compute_cap"\n"NVIDIA\nA100";"8.0"\n"Tesla T4";"7.5"\n',
        "sm_75 sm_80",
        None,
    ),
    "the same with tabs": ("index\tname\n0\tNVIDIA L4\n1\tTesla T4\n", "sm_75 sm_89", None),
    "the same with no header": ("NVIDIA RTX A6000, 535.104.05, 49140 MiB\n", "sm_86", (12, 2)),
    "collect_env": (COLLECT_ENV, "sm_75 sm_89", (12, 2)),
    "collect_env with ROCm": (
        "GPU models and configuration: AMD Instinct MI300X (gfx942:sramecc+:xnack-)\nHIP runtime version: 6.4.43482\n",
        "gfx942:sramecc+:xnack-",
        None,
    ),
    "lspci": (LSPCI, "gfx1100 sm_90", None),
    "lspci -n": ("03:00.0 0300: 1002:744c (rev c8)\n03:00.1 0403: 1002:ab30\n", "gfx1100", None),
    "rocm-smi": (
        "GPU[0]\t\t: Card Series: \t\tAMD Instinct MI210\nGPU[0]\t\t: GFX Version: \t\tgfx9010\n",
        "gfx90a",
        None,
    ),
    "rocm-smi as JSON": (json.dumps({"card0": {"Card Series": "Navi 31", "Card Model": "0x744c"}}), "gfx1100", None),
    "rocm-smi's table": (
        "Device  Node  IDs              Temp    Power\n0       1     0x74a1,   28851  41.0°C  140.0W  NPS1, SPX, 0\n",
        "gfx942",
        None,
    ),
    "amd-smi static": (
        "GPU: 0\n    ASIC:\n        MARKET_NAME: AMD Radeon Graphics\n        DEVICE_ID: 0x7550\n"
        "        TARGET_GRAPHICS_VERSION: gfx1201\n",
        "gfx1201",
        None,
    ),
    "amd-smi's table": ("| 0000:05:00.0    AMD Instinct MI300X | 0 %      40 °C   0   140/750 W |\n", "gfx942", None),
    "hipInfo": (
        "device#                           0\nName:                             AMD Radeon(TM) 780M\n"
        "pciBusID:                         196\ngcnArchName:                      gfx1103\n",
        "gfx1103",
        None,
    ),
}
AS_PASTED = {
    "alone": lambda text: text,
    "in a bug report": lambda text: f"It crashes with gfx900 too.\n\n```\n{text}```\nMy friend has an RTX 3060.\n",
    "quoted": lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
    "from Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "in lower case": str.lower,
}


def saved(folder, text):
    (folder / "report.txt").write_bytes(text.encode())
    return f"@{folder}/report.txt"


@pytest.mark.parametrize("paste", AS_PASTED)
@pytest.mark.parametrize("sample", SAMPLES)
def test_each_tools_output(tmp_path, sample, paste):
    text, targets, driver = SAMPLES[sample]
    pasted = AS_PASTED[paste](text)
    machine = machine_in(pasted.removeprefix("\ufeff"), "report")
    assert sorted(str(device.target_id) for device in machine.devices) == sorted(targets.split())
    assert machine.runtime("nvidia").release == driver
    result = offloadarch.resolve(saved(tmp_path, pasted))
    assert list(map(str, result.targets)) == [target.partition(":")[0] for target in targets.split()]


def test_the_report_is_a_machine_for_doctor(nvidia):
    done = cli("doctor", nvidia / "lib.so", "--runs-on=@-", input=NVIDIA_SMI, status=1)
    assert (
        "standard input has the output of nvidia-smi: sm_80 (A100), sm_89, with a driver for CUDA 12.4" in done.stderr
    )
    assert "CUDA 13.0" in done.stdout


def test_the_system_the_cpu_and_hips_release_are_read():
    machine = machine_in(COLLECT_ENV + SAMPLES["collect_env with ROCm"][0], "report")
    assert (machine.system, machine.cpu, machine.runtime("amd").release) == ("linux", "x86_64", (6, 4))


def test_an_id_wins_over_a_name(tmp_path):
    result = offloadarch.resolve(saved(tmp_path, "  Name: gfx1030\n  Marketing Name: AMD Radeon RX 6700 XT\n"))
    assert list(map(str, result.targets)) == ["gfx1030"] and "is gfx1031, but counts as gfx1030" in result.notes[1]


def test_one_tool_may_name_what_another_can_not(tmp_path):
    unnamed = "c4:00.0 Display controller: Advanced Micro Devices, Inc. [AMD/ATI] Device 9999\n"
    assert "9999" in error(saved(tmp_path, unnamed + NVIDIA_SMI)).reason
    assert offloadarch.resolve(saved(tmp_path, unnamed + SAMPLES["hipInfo"][0])).processors == ["gfx1103"]


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        (NVIDIA_SMI.replace("GeForce RTX 4070 ...", "GeForce RTX 9999    "), "NVIDIA GeForce RTX 9999"),
        (NVIDIA_SMI.replace("GeForce RTX 4070 ...", "GeForce ...         "), "NVIDIA GeForce ..."),
        (NVIDIA_SMI + "Unable to determine the device handle for GPU 0000:41:00.0: Unknown Error\n", "41:00"),
        (COLLECT_ENV.replace("Tesla T4", "$(touch x); @/etc/passwd"), "$(touch x)"),
        (ROCMINFO + "  Marketing Name: AMD Radeon Graphics\n", "AMD Radeon Graphics"),
    ],
)
def test_a_gpu_that_can_not_be_identified_is_an_error(tmp_path, text, quoted):
    refusal = error(saved(tmp_path, text))
    assert refusal.exit_code == 2 and refusal.details[0].code == "unidentified" and quoted in refusal.reason


@pytest.mark.parametrize("text", ["It does not work on my GPU.\n", LSPCI.splitlines()[2], '{"model": "llama"}'])
def test_text_with_no_gpu_lists_what_is_understood(text):
    assert "rocminfo, amd-smi, rocm-smi, hipInfo" in cli("resolve", "@-", input=text, status=2).stderr
