"""Which of a Python package's compiled modules it imports."""

import zipfile

import pytest
from doctor_files import installed, verdicts

from helpers import write

LOADER = {"p/loading.py": 'def load():\n    """Not flash.so."""\n    return open_first("sm*/common.*")\n'}


@pytest.fixture
def site(library, tmp_path):
    """As in sgl-kernel, the largest module is for older GPUs only."""
    common = library(tmp_path / "site/p/new/common.abi3.so", "gfx942,gfx1100")
    flash = library(tmp_path / "site/p/flash.abi3.so", "gfx942", "gfx942", "gfx942")
    installed(tmp_path / "site", "p", common, flash)
    return write(tmp_path / "site", {**LOADER, "p/attention.py": "from p import flash"})


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("from .new import common", "partly"),
        ("from p.loading import load\nload()", "partly"),
        ("import p.new.common\ndef later():\n    from . import attention", "partly"),
        ("import p.new.common\nif is_old():\n    from . import flash", "partly"),
        ("import p.new.common\nfrom . import attention", "fails"),
        ("import p.new.common\ntry:\n    import p.flash\nexcept ImportError:\n    raise", "fails"),
        ("import p.new.common\nctypes.CDLL(here + '/flash.abi3.so')", "fails"),
        ("", "fails"),
        ("import p.new.common\n(((", "fails"),
        ("\0", "fails"),
    ],
)
def test_a_module_is_optional_if_the_package_imports_only_others(site, tmp_path, source, verdict):
    write(site, {"p/__init__.py": source})
    with zipfile.ZipFile(tmp_path / "p-1.0-py3-none-any.whl", "w") as wheel:
        for path in site.rglob("*.*"):
            wheel.write(path, path.relative_to(site))
    for path in (site, wheel.filename):
        assert verdicts(path, "gfx1100") == {"common.abi3.so": "runs", "flash.abi3.so": verdict}
