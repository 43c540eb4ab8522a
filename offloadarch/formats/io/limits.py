"""The limits on what is read, and the errors for a file that is damaged or goes past one."""

MAX_ITEMS = 1_000_000
MAX_UNPACKED_BYTES = 64 << 30
MAX_TABLE_BYTES = 256 << 20
MAX_NAME_BYTES = 4096
MAX_NESTING = 6


class Unreadable(Exception):
    """A file is damaged or can't be opened. The message gives the cause, without the file's name."""


class OverLimit(Unreadable):
    """A file goes past a limit. This ends the reading of the whole path, and not just of one member."""


class BadEnd(Unreadable):
    """An archive's members were all read, but it does not end as it should, so some may be missing."""


def check_item_count(count: int) -> None:
    if count > MAX_ITEMS:
        raise OverLimit(f"it holds more than the limit of {MAX_ITEMS:,} members and code objects")


def check_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise OverLimit(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
