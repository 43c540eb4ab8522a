"""The parts of nvcc.py. The slower ones are imported only when they are needed."""
