"""From the facts that meson/meson.build sends to the request, and from the list to the subproject's variables."""

import os
from collections.abc import Mapping, Sequence

from offloadarch.builds.emit import meson
from offloadarch.builds.emit.values import Values
from offloadarch.builds.meson.commands import Evidence
from offloadarch.builds.meson.log import MesonLog
from offloadarch.builds.plan.definitions import built_part, definitions_for
from offloadarch.builds.plan.precedence import Winner, Wish, choose
from offloadarch.core.compiler import flag_lists
from offloadarch.core.model import cxx_model, models
from offloadarch.selection.request import Command, Request, build_options, from_build, joined
from offloadarch.selection.resolution import Resolution

# The facts, by name. Meson has no JSON, so each is an argument `name=value`, and a list has a line for each item.
MesonFacts = Mapping[str, str]
_CACHES = ("ccache", "sccache")


def spelling(option: str) -> str:
    """Return the name by which a Meson user sets one of the resolver's options, for the advice in a message."""
    return "a target of your own" if option == "allow_empty" else f"-Doffloadarch:{option}"


def wanted() -> dict[str, list[str]]:
    """Return the options and the programs that Meson is to tell us of."""
    options = [name for name in build_options() if name not in ("selection", "allow_empty")]
    programs = [model.program for model in models().values() if model.program and not model.switches]
    return {"options": [*options, "targets", "match", "compiler", "compiler_flags"], "programs": programs}


def choose_selection(facts: MesonFacts, log: MesonLog, environment: str) -> Winner:
    option = Wish("targets", facts["targets"], "an empty value")
    match = Wish("match", facts["match"])
    if log.is_users("targets"):
        return choose([option], environment, Wish("", ""), match)
    default = option if environment else option._replace(selection=log.top_default("targets") or option.selection)
    return choose([], environment, default, match)


def request_for(facts: MesonFacts, selection: str) -> Request:
    values = {
        name: facts.get(name) == "true" if kind is bool else facts.get(name, "").replace("\n", ";")
        for name, kind in build_options().items()
    }
    return from_build({**values, "selection": selection})._replace(
        build_compilers=tuple(_compilers(facts)),
        libraries=tuple(("", targets) for targets in facts.get("match", "").splitlines() if targets),
        unused=joined(facts.get("targets", "").split(";")),
        cache_dir=os.path.join(facts["work"], "answers"),
    )


def first_guess(log: MesonLog) -> Evidence:
    """Return the vendors that the project most likely builds. Its commands will tell, once the setup has ended."""
    found = [model for model in models().values() if model.meson_language and log.has_language(model.meson_language)]
    return Evidence(sorted({vendor for model in found or [cxx_model()] for vendor in model.vendors}), [])


def variables(resolution: Resolution, request: Request, facts: MesonFacts, evidence: Evidence) -> dict[str, list[str]]:
    """Return the subproject's variables for a list. This writes the file from which the headers read that list."""
    include = os.path.join(facts["work"], "include")
    flags = [*(flag for command in request.compilers for flag in command.flags), *evidence.flags]
    built = built_part(resolution.targets, evidence.vendors)
    own, public = definitions_for(built, include, spelling("targets"), flags)
    # clang hashes its arguments into the object file, so an absolute path would make that depend on the build's place.
    relative_include = os.path.relpath(include, facts["build"])
    return {
        **meson.variables(Values(resolution)),
        "compile_args": [*(f"-D{definition}" for definition in own), f"-I{relative_include}"],
        "public_args": [f"-D{definition}" for definition in public],
    }


def dependencies(resolution: Resolution) -> dict[str, list[str]]:
    """Return the flags of each dependency `offloadarch-MODEL`. One that the list has no target for gets none."""
    found: dict[str, list[str]] = {}
    for each in flag_lists():
        switches = models()[each.model].switches
        flags = resolution.flags_by_list[each.name]
        if switches:
            found.setdefault(each.model, [*switches, *flags] if flags else [])
    return found


def _compilers(facts: MesonFacts) -> list[Command]:
    named, flags = facts["compiler"], tuple(facts["compiler_flags"].splitlines())
    if named == "none":
        return []
    commands = [Command(named, flags)] if named else []
    if facts.get("cpp_id") == next(each.cmake_id for each in flag_lists() if each.model == cxx_model().name).lower():
        program, *arguments = _without_cache(facts["cpp"].splitlines())
        arguments += [*facts["cpp_args"].splitlines(), *flags]
        commands.append(Command(program, tuple(arguments), cxx_model().name, "enabled"))
    for model in models().values():
        if found := facts.get(f"program {model.program}"):
            commands.append(Command(found, (), model.name, "found"))
    return commands


def _without_cache(command: Sequence[str]) -> Sequence[str]:
    """Return a command without the compiler cache that Meson has put in front of it."""
    return command[1:] if os.path.splitext(os.path.basename(command[0]))[0] in _CACHES else command
