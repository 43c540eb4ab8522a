import offloadarch
from helpers import write
from offloadarch.commands.verify.command import VerifyRequest, verify


def test_tensiles_plain_files_count_beside_those_for_an_xnack_mode(tmp_path):
    files = {"TensileLibrary_lazy_gfx90a.dat": "i", "TensileLibrary_X_gfx90a.co": "x" * 1000}
    files |= {f"Kernels.so-000-gfx90a-xnack{sign}.hsaco": "x" * 10 for sign in "+-"}
    found = offloadarch.inspect(write(tmp_path / "rocblas/library", files))
    sizes = {str(held.target): held.stored for held in found.files[0].code}
    assert sizes == {"gfx90a": 1000, "gfx90a:xnack+": 10, "gfx90a:xnack-": 10}
    assert list(map(str, found.targets)) == ["gfx90a:xnack+", "gfx90a:xnack-"] and not found.notes


def test_a_build_target_needs_code_only_for_the_vendors_of_its_sources(nvidia):
    request = VerifyRequest((str(nvidia / "k.cubin"),), expect="gfx942;sm_100f")
    assert verify(request).error is None
    assert "missing: gfx942" in str(verify(request._replace(sources={"a.hip": ["gfx942"]})).error)
