"""Rules of the package's structure, read from its source."""

import ast
import re
from collections import defaultdict

from helpers import ROOT, write

PACKAGE = ROOT / "offloadarch"


def modules(package):
    """Yield each module's path inside the package, with its syntax tree."""
    for path in sorted(package.rglob("*.py")):
        yield path.relative_to(package), ast.parse(path.read_bytes())


def type_names(tree):
    """Yield the name of each class, and of each alias: a name in CamelCase that is assigned at the top level."""
    yield from (node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    for node in tree.body:
        match node:
            case ast.Assign(value=ast.Call(func=ast.Name(id="TypeVar" | "ParamSpec"))):
                pass  # A type variable stands for no idea of its own.
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                if re.fullmatch(r"_?[A-Z][A-Za-z0-9]*", name) and not name.isupper():
                    yield name


def repeated_types(package):
    places = defaultdict(list)
    for path, tree in modules(package):
        for name in type_names(tree):
            places[name.lstrip("_")].append(path.as_posix())
    return {name: paths for name, paths in places.items() if len(paths) > 1}


def parts(package, folder):
    """Return the names of the vendors, which are folders, or of the models or the compilers, which are files."""
    paths = (package / folder).glob("[a-z]*/__init__.py" if folder == "vendors" else "[a-z]*.py")
    return {path.parent.name if folder == "vendors" else path.stem for path in paths}


def forbidden(package, path):
    """Return the names that a module may not use, each with the folder that it belongs to."""
    if path.parts[0] in ("models", "compilers"):
        return set()
    if path.parts[0] == "vendors":
        return {("vendors", name) for name in parts(package, "vendors") if name != path.parts[1]}
    return {(folder, name) for folder in ("vendors", "models", "compilers") for name in parts(package, folder)}


def words_of(node, path):
    """Return the modules that a statement imports, or the items of a string. Prose has spaces, and is no value."""
    match node:
        case ast.Import(names=names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module=module, names=names, level=level):
            start = ("offloadarch", *path.parts)[:-level] if level else ()
            return [".".join(filter(None, [*start, module, alias.name])) for alias in names]
        case ast.Constant(value=str(text)) if " " not in text:
            return [item.removeprefix("no-") for item in text.lower().split(";")]
    return []


def named_parts(package):
    """Return each place that imports a vendor, a model or a compiler, or has its name as a string."""
    found = set()
    for path, tree in modules(package):
        names = forbidden(package, path)
        for node in ast.walk(tree):
            found |= {
                f"{path.as_posix()}:{node.lineno}: {name}"
                for word in words_of(node, path)
                for folder, name in names
                if f"{word}.".startswith(f"offloadarch.{folder}.{name}.")
                or (word == name and isinstance(node, ast.Constant))
            }
    return sorted(found)


def test_no_type_name_is_defined_twice():
    assert repeated_types(PACKAGE) == {}


def test_only_its_own_folder_names_a_vendor_a_model_or_a_compiler():
    assert all(parts(PACKAGE, folder) for folder in ("vendors", "models", "compilers"))
    assert named_parts(PACKAGE) == []


def test_both_rules_notice_a_fault(tmp_path):
    files = {
        "vendors/acme/__init__.py": "NAME = 'acme'\nTOOLKIT = 'loom'\nclass Entry: ...\nT = TypeVar('T')",
        "vendors/zenith/__init__.py": "from ..acme import NAME\nT = TypeVar('T')",
        "models/loom.py": "from offloadarch.vendors import acme\nVENDOR = 'acme'",
        "compilers/weave.py": "MODEL = 'loom'\n_Entry = tuple[str, int]",
        "judge/good.py": "'''Unlike acme.'''\nraise Error(f'{name} is not for acme.')",
        "judge/bad.py": "import offloadarch.compilers.weave\nif model == 'LOOM':\n    resolve(f'{text};no-zenith')",
    }
    write(tmp_path, files)
    assert repeated_types(tmp_path) == {"Entry": ["compilers/weave.py", "vendors/acme/__init__.py"]}
    assert named_parts(tmp_path) == [
        "judge/bad.py:1: weave",
        "judge/bad.py:2: loom",
        "judge/bad.py:3: zenith",
        "vendors/zenith/__init__.py:1: acme",
    ]
