"""Reading the text files that users save, and writing ours."""

import contextlib
import os

from offloadarch.support.errors import failure

MAX_TEXT_BYTES = 4 << 20


def read_text(path: str) -> str:
    """Return a file's text, which must be UTF-8, with or without a byte order mark."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise failure("bad-file", path, f"can't read {os.path.abspath(path)}: {cause}.", "Check the path.") from None
    return as_text(data, path)


def as_text(data: bytes, path: str) -> str:
    """Return the text in what was read from a file. `path` names it in an error."""
    if len(data) > MAX_TEXT_BYTES:
        reason = f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB."
        raise failure("bad-file", path, reason, "Keep only the part that names the GPUs.")
    if b"\0" not in data:
        with contextlib.suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    reason = f"{path} is not UTF-8 text (it may be UTF-16, a code page or binary)."
    raise failure("bad-file", path, reason, "Save it as UTF-8.")


def write_text(path: str, text: str) -> None:
    write_bytes(path, text.encode("utf-8", "surrogateescape"))


def write_bytes(path: str, data: bytes) -> None:
    """Replace a file atomically. A file that already holds the data is not touched, so no build sees a change."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as device:  # such as /dev/stdout, which a rename would destroy
                device.write(data)
        elif not _holds(path, data):
            from offloadarch.support.replacing import replacing  # slow to import, and most configures write nothing

            with replacing(os.path.realpath(path)) as file:
                file.write(data)
    except OSError as error:
        raise failure("bad-file", path, f"can't write {path}: {error.strerror}.", "Choose another path.") from None


def _holds(path: str, data: bytes) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(len(data) + 1) == data
    except OSError:
        return False
