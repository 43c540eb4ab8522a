"""Files for the tests of `doctor`."""

import io
import os
import runpy
import tarfile

import msgpack
import pytest

import offloadarch
from helpers import ROOT, compile_hip, run, tool, write

SWEEP = runpy.run_path(str(ROOT / "tools/sweep_loader.py"))
elf = SWEEP["elf"]


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Links a library with a unit for each list of targets."""
    folder = tmp_path_factory.mktemp("objects")
    linked = {}

    def link(path, *lists, flags=()):
        key = (lists, *flags)
        if key not in linked:
            objects = [folder / f"k{targets.encode().hex()}.o" for targets in lists]
            for targets, file in zip(lists, objects, strict=True):
                if not file.exists():
                    compile_hip(file, f"--offload-arch={targets}")
            run(tool("clang-22"), "-shared", "-nostdlib", "-Wl,-z,muldefs", *objects, *flags, "-o", folder / "out")
            linked[key] = (folder / "out").read_bytes()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(linked[key])
        return path

    return link


def verdicts(paths, runs_on=None):
    (report,) = offloadarch.doctor(paths, runs_on=runs_on).gpus
    return {os.path.basename(finding.file): finding.verdict for finding in report.libraries}


def installed(site, name, *files):
    write(site, {f"{name}-1.0.dist-info/RECORD": "".join(f"{file.relative_to(site)},,\n" for file in files)})


def needing(folder, *names):
    """The linker's flags for a file that needs these libraries, and finds them beside itself."""
    return [f"-L{folder}", "-Wl,--no-as-needed,-rpath,$ORIGIN", *(f"-l{name}" for name in names)]


def tensile_files(folder, processor, kind="Type_SS"):
    """A processor's files as Tensile writes them, with one part of its own and one fallback."""
    own, fallback = f"TensileLibrary_{kind}_{processor}", f"TensileLibrary_{kind}_fallback"
    rows = [{"library": {"type": "Placeholder", "value": part}} for part in (own, fallback)]
    index = msgpack.packb({"solutions": [], "library": {"type": "Hardware", "rows": rows}})
    names = [f"{own}.dat", f"{own}.co", f"{fallback}.dat", f"{fallback}_{processor}.hsaco"]
    files = dict.fromkeys([*names, f"Kernels.so-000-{processor}.hsaco"], b"data")
    return {f"{folder}/{name}": data for name, data in {**files, f"TensileLibrary_lazy_{processor}.dat": index}.items()}


def write_bytes(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def tar(files):
    """A value is a file's bytes, None for a folder, "-> target" for a link, or "= target" for a hard link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                arrow, member.linkname = content.split()
                member.type = tarfile.SYMTYPE if arrow == "->" else tarfile.LNKTYPE
            elif content is None:
                member.type = tarfile.DIRTYPE
            else:
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content) if member.size else None)
    return buffer.getvalue()
