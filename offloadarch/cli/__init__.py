"""The command line."""

import gc

# Python's default is to look for garbage after every 700 new objects. Imports make many, and free none.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from offloadarch.cli import program

    try:
        program.main()
    finally:
        gc.freeze()  # or Python looks through everything for garbage once more as it exits
