"""Runs the resolver for a build."""

from offloadarch.selection.request import Request
from offloadarch.selection.resolution import Resolution


def resolve(request: Request) -> Resolution:
    from offloadarch.commands.resolve import command  # many of a configure's calls need no resolver

    if any("@" in (text or "") for text in (request.selection, request.supported, request.fallback)):
        # Builds start Python without its packages, for speed. But `@FILE` may be a built file that is compressed with
        # zstd, which needs a package before Python 3.14.
        import site

        site.main()
    return command.resolve(request)
