"""The arguments of `audit`."""

from typing import Annotated

from typer import Argument, Option

from offloadarch.cli.arguments.shared import (
    Words,
    complete_name,
    selection_option,
)
from offloadarch.commands.audit import text as audit
from offloadarch.commands.audit.request import AuditRequest
from offloadarch.commands.resolve import text as resolve


def audit_command(
    paths: Annotated[list[str], Argument(metavar="PATH", help="Source files, or folders of them.")],
    targets: Annotated[Words, selection_option("The targets to check for; by default, all and every generic.")] = None,
    like: Annotated[
        str | None,
        Option(
            metavar="TARGET",
            help="Make the one new processor in --targets take the branches of this older one.",
            autocompletion=complete_name,
        ),
    ] = None,
    fix: Annotated[bool, Option("--fix", help="Make the safe fixes.")] = False,
    diff: Annotated[bool, Option("--diff", help="Print them as a patch.")] = False,
    include_dirs: Annotated[Words, Option("-I", metavar="DIR", help="Look for headers here. Repeatable.")] = None,
    build_dir: Annotated[
        str | None, Option("-p", metavar="BUILD_DIR", help="Compile each fix, as compile_commands.json there says.")
    ] = None,
    compiler: Annotated[str | None, Option(metavar="PATH", help="Judge inline assembly with this clang.")] = None,
    jobs: Annotated[
        int | None, Option("-j", metavar="N", help="Run this many compilers at once; by default, one for each core.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Exit 1 on warnings too.")] = False,
    form: Annotated[audit.Format, Option("--format", case_sensitive=False, help="All but text are for CI.")] = "text",
) -> None:
    """Find, and fix, the #if guards that a target list would break.

    The comment `// offloadarch: ignore[RULE]` on a guard, or on the line above, silences it.

    Example: offloadarch audit src --targets gfx950 --like gfx942 --diff
    """
    request = AuditRequest(
        tuple(paths),
        targets=resolve.given(targets),
        include_dirs=tuple(include_dirs or ()),
        build_dir=build_dir,
        fix=fix,
        diff=diff,
        strict=strict,
        like=like,
        compiler=compiler,
        jobs=jobs,
        assume_patched=diff,
    )
    audit.run(request, form)
