"""The environment variables, and the arguments, with which any build takes one list."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from offloadarch.builds.steering import caches, command_line, argument_lists, products, tool_variables
from offloadarch.builds.steering.settings import Choice, steer
from offloadarch.core.catalog.tools import Tool, tools
from offloadarch.support import installation
from offloadarch.support.notes import Note
from offloadarch.support.wording import quoted


class Build(NamedTuple):
    """What is known about the build that is to be steered."""

    # The environment that the user has set.
    inherited: Mapping[str, str]
    # The command that `run` was given. `env` has none.
    command: Sequence[str] = ()
    # The tool that --for names.
    tool: Tool | None = None
    # The variables that --set names, with their values.
    own_variables: Mapping[str, str] = {}
    # The variables will be used on another machine, so they must not name a file of this one.
    portable: bool = False


class Environment(NamedTuple):
    # The variables to set, beside those that are inherited.
    variables: dict[str, str]
    # The build's command, with any arguments that it gets from us.
    command: list[str]
    details: tuple[Note, ...]


def environment(choice: Choice, build: Build) -> Environment:
    """Return the variables and the command with which the build gets the list."""
    selection = products.as_selection(choice.resolution)
    for_tools, notes = _for_tools(choice, build)
    ours = {"OFFLOAD_ARCH": selection, **for_tools, **build.own_variables}
    if build.portable:
        cmake_arguments = _plain_definitions(choice, build.tool)
    else:
        cmake_arguments = [f"-DOFFLOAD_ARCH={selection}", f"-C{_cmake_file('offloadarch-preload.cmake')}"]
        ours |= _toolchain_variables(build.inherited)
    # CMake does not take its variables from the environment, and a Makefile's own `=` overrides the environment.
    assignments = [f"{name}={value}" for name, value in build.own_variables.items() if "\n" not in value]
    cmake_arguments += [f"-D{assignment}" for assignment in assignments]
    ours["CMAKE_ARGS"] = argument_lists.join(cmake_arguments)

    variables = {}
    for name, value in ours.items():
        variables[name], replaced = _merged(name, build.inherited.get(name, ""), value, build.own_variables)
        if replaced:
            notes.append(Note("replaced", name, f"replaced {quoted(replaced)} in {name}."))
    variables |= _for_caches(variables, build)

    command = list(build.command)
    if command_line.is_cmake_configure(command):
        command += cmake_arguments
    elif command_line.program(command) in command_line.MAKES:
        command += assignments
    return Environment(variables, command, tuple(dict.fromkeys([*choice.resolution.details, *notes])))


def _for_tools(choice: Choice, build: Build) -> tool_variables.ToolVariables:
    if build.tool:
        return tool_variables.for_tool(choice, build.tool)
    if build.command:
        return tool_variables.for_command(choice, build.command)
    return tool_variables.for_any_build(choice)


def _for_caches(variables: Mapping[str, str], build: Build) -> dict[str, str]:
    """Return the compiler caches' variables, if the list may reach a compiler without being in its arguments."""
    names = {*_read_by_compilers(), *build.own_variables}
    if names.isdisjoint(variables):
        return {}
    # An inherited variable counts too, as it may be from an earlier `env` for the other vendor.
    hidden = {name: value for name, value in {**build.inherited, **variables}.items() if name in names}
    if "NVCC_APPEND_FLAGS" in hidden:
        # Only its targets count. conda adds the paths of each single build to it, which would spoil every hit.
        targets = argument_lists.split_nvcc_flags(hidden["NVCC_APPEND_FLAGS"]).removed
        hidden["NVCC_APPEND_FLAGS"] = " ".join(argument.meaning for argument in targets)
    return caches.variables(hidden, build.inherited, on_this_machine=not build.portable)


def _read_by_compilers() -> set[str]:
    dialects = [dialect for tool in tools().values() for dialect in tool.dialects.values()]
    return {setting.name for dialect in dialects for setting in dialect.settings if setting.read_by_compiler}


def _plain_definitions(choice: Choice, tool: Tool | None) -> list[str]:
    """Return the -D arguments that give CMake the list without the hook."""
    project = tool if tool and tool.project else tools()["cmake"]
    return [f"-D{name}={value}" for name, value in steer(project, choice).of_kind("cmake").items()]


def _toolchain_variables(inherited: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that put our toolchain file, which brings the hook, in front of the user's own."""
    variables = {"CMAKE_TOOLCHAIN_FILE": _cmake_file("offloadarch-toolchain.cmake")}
    users_file = inherited.get("CMAKE_TOOLCHAIN_FILE")
    if users_file and not users_file.endswith("/cmake/offloadarch-toolchain.cmake"):
        variables["OFFLOADARCH_DETAIL_TOOLCHAIN"] = users_file
    return variables


def _cmake_file(name: str) -> str:
    return os.path.join(installation.root(), "cmake", name).replace(os.sep, "/")


def _merged(name: str, old: str, new: str, own_variables: Collection[str]) -> tuple[str, str]:
    """Return the variable's value, and the part of its old value that is lost."""
    if name == "CMAKE_ARGS":
        split = argument_lists.split_cmake_args(old, own_variables)
    elif name == "NVCC_APPEND_FLAGS":
        split = argument_lists.split_nvcc_flags(old)
    else:
        is_lost = old.strip() and old != new and name != "CMAKE_TOOLCHAIN_FILE"
        return new, old if is_lost else ""
    lost = [argument.written.strip() for argument in split.removed if argument.written.strip() not in new]
    return f"{split.kept} {new}".lstrip(), " ".join(lost)
