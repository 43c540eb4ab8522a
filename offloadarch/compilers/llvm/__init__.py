"""The slower parts of clang.py and hipcc.py, which are imported only when they are needed."""
