"""examples/library: installed, moved, and used with offloadarch absent."""

import shutil

import pytest

from helpers import ROOT, WITH_HIP_HEADERS, bundled, meson_setup, run, tool

EXAMPLES = ROOT / "examples/library"
LIST = "gfx942:xnack-"


def with_cmake(source, build, *arguments):
    compiler = [f"-DCMAKE_HIP_COMPILER={tool('clang++-22')}", f"-DCMAKE_HIP_FLAGS={WITH_HIP_HEADERS}"]
    run(tool("cmake"), "-S", source, "-B", build, "-GNinja", *compiler, *arguments, env={"HIP_PLATFORM": "amd"})
    run("cmake", "--build", build)


def install_with_cmake(source, prefix):
    with_cmake(source, source / "build", f"-DOffloadArch_DIR={ROOT}/cmake", f"-DOFFLOAD_ARCH={LIST}")
    run("cmake", "--install", source / "build", "--prefix", prefix)


def use_with_cmake(source, prefix, *own_list):
    absent = "-DCMAKE_DISABLE_FIND_PACKAGE_OffloadArch=ON"
    with_cmake(source, source / "build", absent, f"-DCMAKE_PREFIX_PATH={prefix}", *own_list)


def install_with_meson(source, prefix):
    options = [f"--prefix={prefix}", "--libdir=lib", f"-Doffloadarch:targets={LIST}", "--buildtype=release"]
    meson_setup(source, *options, flags=WITH_HIP_HEADERS)
    run("meson", "install", "-C", source / "build")


def use_with_meson(source, prefix, *_):
    tool("pkg-config")
    environment = {"CXX": tool("clang++-22"), "CXXFLAGS": WITH_HIP_HEADERS, "PKG_CONFIG_PATH": prefix / "lib/pkgconfig"}
    run(tool("meson"), "setup", source / "build", source, env=environment)
    run("meson", "compile", "-C", source / "build")


@pytest.mark.parametrize(
    ("install", "use"), [(install_with_cmake, use_with_cmake), (install_with_meson, use_with_meson)]
)
@pytest.mark.slow
def test_the_examples(tmp_path, install, use):
    sources, prefix = shutil.copytree(EXAMPLES, tmp_path / "sources"), tmp_path / "moved"
    for name in ("compiled", "header-only"):
        install(sources / name, tmp_path / "prefix")
        shutil.rmtree(sources / name)
    (tmp_path / "prefix").rename(prefix)
    for path in filter(lambda path: path.is_file(), prefix.rglob("*")):
        assert not any(
            text.encode() in path.read_bytes() for text in (f"{sources}/compiled/build", str(ROOT), "-x hip")
        )

    use(sources / "compiled-consumer", prefix)
    program = sources / "compiled-consumer/build/uses_scale"
    assert bundled(program) == {LIST}
    assert "1 here, 1 in the library" in run(program, env={"LD_LIBRARY_PATH": prefix / "lib"}).stdout
    use(sources / "header-only-consumer", prefix, "-DCMAKE_HIP_ARCHITECTURES=gfx1100")
    assert bundled(sources / "header-only-consumer/build/uses_lanes") == {"gfx1100"}
