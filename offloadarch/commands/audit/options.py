"""The options of `audit`."""

from typing import Annotated, Literal, NamedTuple

from offloadarch.selection.request import selection_option
from offloadarch.support.options import Option, repeatable


class AuditRequest(NamedTuple):
    """Find, and fix, the #if guards that a target list would break.

    The comment `// offloadarch: ignore[RULE]` on a guard, or on the line above, silences it.

    Example: offloadarch audit src --targets gfx950 --like gfx942 --diff
    """

    paths: Annotated[tuple[str, ...], repeatable("Source files, or folders of them.", "PATH", positional=True)]
    targets: Annotated[str | None, selection_option("The targets to check for; by default, all and every generic.")] = (
        None
    )
    like: Annotated[
        str | None, Option("Make the one new processor in --targets take the branches of this older one.", "TARGET")
    ] = None
    fix: Annotated[bool, Option("Make the safe fixes.")] = False
    diff: Annotated[bool, Option("Print them as a patch.")] = False
    include_dirs: Annotated[tuple[str, ...], repeatable("Look for headers here. Repeatable.", "DIR")] = ()
    build_dir: Annotated[str | None, Option("Compile each fix, as compile_commands.json there says.", "BUILD_DIR")] = (
        None
    )
    compiler: Annotated[str | None, Option("Judge inline assembly with this clang.", "PATH")] = None
    jobs: Annotated[int | None, Option("Run this many compilers at once; by default, one for each core.", "N")] = None
    strict: Annotated[bool, Option("Exit 1 on warnings too.")] = False
    format: Annotated[Literal["text", "json", "sarif", "github"], Option("All but text are for CI.")] = "text"
    # Work out the patch as `diff` does, but report the findings as they are before it is applied.
    returns_patch: bool = False
