"""The slower parts of nvcc.py, which are imported only when they are needed."""
