"""With `--like`, the strings that match the older chip's name and not the new one's."""

import pytest
from audit_helpers import any_of, audit, guard


def lines_reported(name, text):
    result = audit({name: text}, targets="gfx950", like="gfx942")
    assert result.diff == b""
    return [each.line for each in result.findings if "matches the name" in each.message and not result]


@pytest.mark.parametrize(
    ("name", "text", "lines"),
    [
        ("a.cpp", 'if (starts_with(name, "gfx94")) {}\nf("gfx9");\nbool b = name == "gfx942";', [1, 3]),
        ("a.cpp", 'f("gfx942:sramecc+:xnack-");\nregex r("^gfx9(0a|4\\\\d)$");\nf("gfx95");', [1, 2]),
        ("a.cpp", 'bool b = has(name, "gfx9") &&\n  name != "gfx942";', [2]),
        ("a.py", "if arch.startswith('gfx94'):\n    pass\nx = re.match(r'gfx94[0-9]', arch)\ny = 'gfx950'", [1, 3]),
        ("a.py", 'fnmatch(arch, "gfx94*")\nflags = "-O2 --offload-arch=gfx942"', [1, 2]),
        ("CMakeLists.txt", 'if(ARCH MATCHES "gfx94")\nelseif(ARCH STREQUAL gfx942)\nendif()', [1, 2]),
        ("a.cmake", 'set(FAST "gfx90a;gfx942")\nlist(FILTER A INCLUDE REGEX "gfx90a|gfx942")', [1, 2]),
    ],
)
def test_each_is_an_error(name, text, lines):
    assert lines_reported(name, text) == lines


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cpp", 'bool b = name == "gfx942" ||\n  name == "gfx950";\n// "gfx94"\nputs("needs gfx942 or later");'),
        ("a.cpp", 'f("gfx94"); // offloadarch: ignore[like-missed]\nload("gfx942.kdb");\nf("gfx94[");'),
        ("a.cpp", guard(any_of("90a"), 'f("gfx94");')),
        ("a.py", '"""gfx942"""\n# "gfx94"\nARCHS = [\n    "gfx94",\n    "gfx95",\n]\ngfx942 = 1'),
        ("a.cmake", 'set(A gfx942\n  gfx950)\nif(A MATCHES "gfx9[45]")\nset(FILES gfx942.kdb)'),
    ],
)
def test_look_alikes(name, text):
    assert lines_reported(name, text) == []
