"""The parts of clang.py and hipcc.py. The slower ones are imported only when they are needed."""
