"""One file for each compiler. core/compiler.py says what such a file provides."""
