"""Compares `doctor`'s search for libraries with this machine's ld.so, on random trees of programs and libraries.

    python tools/sweep_loader.py [TREES]

Each tree is made from its number as the seed, so a disagreement can be made again.
"""

import os
import platform
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from offloadarch.formats.hosts import glibc
from offloadarch.formats.hosts.loader import Loader
from offloadarch.formats.model import Linking
from offloadarch.formats.walk import Walk

LOADER = glibc.USUAL_LOADERS[platform.machine()]
GIVES_UP = "it gives up"
MACHINES = {"x86_64": 62, "aarch64": 183}
NAMES = [f"lib{letter}.so" for letter in "abefgh"]
# These are found through ld.so.cache and the default folders, unless the tree has its own.
SYSTEM_NAMES = ["libm.so.6", "libz.so.1"]
FOLDERS = ["bin", "one", "two", "two/deep", "cwd", "lib64", "lib", f"lib/{platform.machine()}-linux-gnu"]
FOLDERS += [platform.machine(), "haswell"]
SUBFOLDERS = ["glibc-hwcaps/x86-64-v2", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v9", "tls", platform.machine()]
ENTRIES = [
    "$ORIGIN",
    "${ORIGIN}/deep",
    "$ORIGIN/../one",
    "$ORIGIN/../two/",
    "$ORIGIN/../$LIB",
    "$ORIGIN/../${PLATFORM}",
]
ENTRIES += ["", ".", "../two", "/nowhere", "$ORIGINAL", "{top}/one", "{top}/two", "{top}/linked"]


class Tree(NamedTuple):
    program: str
    environment: dict[str, str]
    working_folder: str


def elf(
    needed: Sequence[str] = (),
    soname: str | None = None,
    rpath: str | None = None,
    runpath: str | None = None,
    *,
    is_program: bool = False,
    uses_default_folders: bool = True,
    cpu: str = platform.machine(),
) -> bytes:
    """Return the smallest file that ld.so will load. A linker would take a thousand times as long."""
    strings = b"\0" + LOADER.encode() + b"\0"
    tags = []
    for tag, text in [*((1, name) for name in needed), (14, soname), (15, rpath), (29, runpath)]:
        if text is not None:
            tags.append((tag, len(strings)))
            strings += text.encode() + b"\0"
    sections_at, symbols_at, hash_at, dynamic_at, strings_at = 0x140, 0x1C0, 0x1E0, 0x200, 0x400
    tags += [(4, hash_at), (5, strings_at), (6, symbols_at), (10, len(strings)), (11, 24)]
    tags += [(0x6FFFFFFB, 0 if uses_default_folders else 0x800), (0, 0)]
    size = strings_at + len(strings)
    # Each has its kind, where it starts, and its size.
    segments = [(6, 64, 4 * 56), (3, strings_at + 1, len(LOADER) + 1)] if is_program else []
    segments += [(1, 0, size), (2, dynamic_at, 16 * len(tags))]
    header = (3, MACHINES[cpu], 1, 0, 64, sections_at, 0, 64, 56, len(segments), 64, 2, 1)
    data = struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", *header)
    for kind, start, length in segments:
        data += struct.pack("<IIQQQQQQ", kind, 6, start, start, start, length, length, 0x10000 if kind == 1 else 1)
    data = data.ljust(sections_at + 64, b"\0") + struct.pack("<IIQQQQ", 1, 3, 0, 0, strings_at, len(strings))
    data = data.ljust(hash_at, b"\0") + struct.pack("<II", 1, 1)
    data = data.ljust(dynamic_at, b"\0") + b"".join(struct.pack("<QQ", *tag) for tag in tags)
    return data.ljust(strings_at, b"\0") + strings


def make_tree(top: Path, seed: int) -> Tree:
    chance = random.Random(seed)

    def search_path(separators: str = ":") -> str:
        entries = chance.choices(ENTRIES, k=chance.randint(1, 4))
        return chance.choice(separators).join(entries).replace("{top}", str(top))

    def some_names(most: int) -> list[str]:
        choices = [*NAMES, *NAMES, *SYSTEM_NAMES, "$ORIGIN/../one/liba.so", "../two/libb.so"]
        return chance.sample(choices, k=chance.randint(most // 3, most))

    def some_file(name: str | None) -> bytes:
        other_cpu = next(cpu for cpu in MACHINES if cpu != platform.machine())
        return elf(
            some_names(3 if name else 5),
            soname=name and chance.choice([name, name, None, chance.choice(NAMES)]),
            rpath=search_path() if chance.random() < 0.5 else None,
            runpath=search_path() if chance.random() < 0.4 else None,
            is_program=name is None,
            uses_default_folders=chance.random() < 0.9,
            cpu=other_cpu if name and chance.random() < 0.1 else platform.machine(),
        )

    for folder in FOLDERS:
        (top / folder).mkdir(parents=True, exist_ok=True)
    (top / "linked").symlink_to("two/deep")
    files: list[Path] = []
    for _ in range(45):
        subfolder = chance.choice(SUBFOLDERS) if chance.random() < 0.15 else ""
        path = top / chance.choice(FOLDERS) / subfolder / chance.choice([*NAMES, "libz.so.1"])
        path.parent.mkdir(parents=True, exist_ok=True)
        if path in files:
            continue
        if files and chance.random() < 0.25:
            path.symlink_to(chance.choice(files))
        elif chance.random() < 0.01:
            path.write_text("This is no library, and the loader gives up when it meets it.\n" * 20)
        else:
            path.write_bytes(some_file(path.name))
        files.append(path)
    (top / "bin/program").write_bytes(some_file(None))
    (top / "bin/program").chmod(0o755)
    (top / "two/deep/program").symlink_to("../../bin/program")
    environment = {}
    if chance.random() < 0.7:
        environment["LD_LIBRARY_PATH"] = search_path(":;")
    if chance.random() < 0.25:
        environment["LD_PRELOAD"] = chance.choice(" :").join(some_names(2))
    return Tree(str(top / chance.choice(["bin/program", "two/deep/program"])), environment, str(top / "cwd"))


def by_ld_so(tree: Tree) -> list[str]:
    """Return the real paths of what the loader loads, in order. With this variable, it runs none of it."""
    environment = {**tree.environment, "LD_TRACE_LOADED_OBJECTS": "1"}
    done = subprocess.run(
        [tree.program], env=environment, cwd=tree.working_folder, capture_output=True, text=True, timeout=60
    )
    if done.returncode:
        return [GIVES_UP] if "invalid ELF header" in done.stderr.splitlines()[-1] else [done.stderr]
    paths = re.findall(r"^\t(?:\S+ => )?(\S+) \(0x", done.stdout, re.MULTILINE)
    return _real_paths(tree, [path for path in paths if not path.startswith("linux-vdso")])


def loader_with(environment: dict[str, str]) -> Loader:
    walk = Walk()

    def linking_of(path: str) -> Linking | None:
        return next((file.linking for file in walk.records(walk.disk, path)), None)

    return Loader(walk.disk, environment, linking_of)


def by_doctor(tree: Tree) -> list[str]:
    before = os.getcwd()
    os.chdir(tree.working_folder)
    try:
        dependencies = loader_with(tree.environment).dependencies(tree.program)
    finally:
        os.chdir(before)
    # What LD_PRELOAD names may fail to load, unless a file needs it too.
    preloads = re.findall(r"[^ :]+", tree.environment.get("LD_PRELOAD", ""))
    impostors = [each.name for each in dependencies if each.impostor]
    if any(impostors.count(name) > preloads.count(name) for name in impostors):
        return [GIVES_UP]
    return _real_paths(tree, [each.path for each in dependencies if each.path])


def _real_paths(tree: Tree, paths: Sequence[str]) -> list[str]:
    """The loader itself is left out, as it is there before anything needs it."""
    real_paths = (os.path.realpath(os.path.join(tree.working_folder, path)) for path in paths)
    return [path for path in real_paths if path != os.path.realpath(LOADER)]


def main(count: int) -> int:
    disagreements = loaded = 0
    for seed in range(count):
        with tempfile.TemporaryDirectory() as folder:
            tree = make_tree(Path(folder), seed)
            theirs, ours = by_ld_so(tree), by_doctor(tree)
        loaded += len(theirs)
        if theirs != ours:
            disagreements += 1
            print(f"tree {seed}: {tree}\n  ld.so:  {theirs}\n  doctor: {ours}")
    print(f"{count} trees, {loaded} libraries loaded, {disagreements} disagreements")
    return 1 if disagreements else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 5000))
