"""Answers the call of meson/meson.build.

Meson can split text but not evaluate it. So the answer has a line for each list: its name, two tabs, and its values
with one tab between them.
"""

import os
import re
import shutil
import sys
from collections.abc import Sequence

from offloadarch.bridge import compilers
from offloadarch.bridge.fields import Fields
from offloadarch.bridge.meson_project import Project
from offloadarch.bridge.request import read_request
from offloadarch.bridge.work_folder import WorkFolder
from offloadarch.builds.emit import headers, meson
from offloadarch.builds.emit.values import Values
from offloadarch.commands.resolve.command import resolve
from offloadarch.selection.request import Request
from offloadarch.selection.resolution import Resolution
from offloadarch.support.errors import as_error
from offloadarch.support.notes import texts
from offloadarch.support.wording import listed, printable


def main(arguments: Sequence[str]) -> int:
    try:
        lists = _configure(Fields(arguments))
    except Exception as caught:
        lists = {"failure": [as_error(caught).text(spelling)]}
    sys.stdout.write("\n".join(_line(name, values) for name, values in lists.items()))
    return 0


def spelling(option: str) -> str:
    """Return the name by which a Meson user sets one of the resolver's options, for the advice in a message."""
    return "a target of your own" if option == "allow_empty" else f"-Doffloadarch:{option}"


def variables(resolution: Resolution, request: Request, fields: Fields) -> dict[str, list[str]]:
    """Return the subproject's variables for a list. This writes the file from which host.h reads that list."""
    values = Values(resolution)
    built = values
    if len({target.vendor for target in resolution.targets}) > 1:
        built = values.built_by(Project(fields["directory"]).vendors())

    include = WorkFolder(fields["work"]).include
    host_list = headers.write_list(include, built.resolution.targets, spelling("targets"), request.amd_flags)
    definitions = [f"-D{definition}" for definition in (*built.lists()["definitions"], host_list)]
    # clang hashes its arguments into the object file, so an absolute path would make that depend on the build's place.
    relative_include = os.path.relpath(include, fields["build"] or fields["work"])
    return {
        **meson.variables(values),
        "compile_args": [*definitions, f"-I{relative_include}"],
        "public_args": [f"-D{definition}" for definition in built.public_definitions()],
    }


def _line(name: str, values: Sequence[str]) -> str:
    row = "\t".join(re.sub(r"[\t\n]", " ", printable(value)) for value in values)
    return f"{name}\t\t{row}" if row else name


def _configure(fields: Fields) -> dict[str, list[str]]:
    work = WorkFolder(fields["work"])
    work.load_catalog()
    project = Project(fields["directory"])
    source, warnings = _choose_selection(fields, project, work)
    request = read_request(fields, compilers.from_meson(fields))
    resolution = resolve(request)
    headers.write(work.include)
    shutil.rmtree(os.path.join(work.path, "notes"), ignore_errors=True)  # left by `narrow` in the last configure

    lists = variables(resolution, request, fields)
    for name, table in Values(resolution).by_capability().items():
        for capability, items in table.items():
            lists[f"{name}.{capability}"] = items
    lists["notes"] = list(texts(resolution.details, spelling))
    lists["warnings"] = warnings + _lost_supported_lists(project, fields["supported"])
    lists["source"] = [f"{source}; asked {listed(resolution.asked) or 'no compiler'}"]
    lists["files"] = []
    for path in resolution.depends_on:
        if _is_utf8(path):
            lists["files"].append(path.replace(os.sep, "/"))
        else:
            reason = f"{path!a} is used, but Meson can't watch a file whose path is not UTF-8."
            lists["warnings"].append(f"{reason} After a change to it, run `meson setup --reconfigure`.")
    return lists


def _choose_selection(fields: Fields, project: Project, work: WorkFolder) -> tuple[str, list[str]]:
    """Put the selection that counts into `fields`, and return where it came from, and any warnings.

    It is the first of these: the user's option, the environment's OFFLOAD_ARCH, the top project's default, a library's
    default, the lists in the option `match`, and `native`.
    """
    option = fields["selection"]
    defaults = project.defaults("targets")
    is_users_option = bool(option) and option not in defaults.values()
    environment = work.remember("environment", os.environ.get("OFFLOAD_ARCH"))
    if environment and not is_users_option:
        fields["selection"] = environment
        fields["default"] = option
        return f"the environment's OFFLOAD_ARCH: {environment}", []

    warnings = []
    if environment and environment != option:
        warnings.append(f"the environment's OFFLOAD_ARCH={environment} is ignored, as targets={option} comes first.")
    if not is_users_option:
        option = project.top_default("targets") or option
        wanted = defaults.get("meson.build", option)
        if wanted != option:
            warnings.append(
                f"targets={wanted} in meson.build is lost, as a library loaded offloadarch first. "
                f"Put 'offloadarch:targets={wanted}' in the default_options of project()."
            )
    if not option and fields["match"]:
        return "match", warnings
    fields["selection"] = option or "native"
    return f"targets: {fields['selection']}", warnings


def _lost_supported_lists(project: Project, in_effect: str) -> list[str]:
    return [
        f"supported={value} in {path} is lost, as Meson evaluates a subproject once. "
        "That project should narrow the list with the variable narrow."
        for path, value in project.defaults("supported").items()
        if value != in_effect
    ]


def _is_utf8(path: str) -> bool:
    return path.encode(errors="replace").decode() == path
