"""The parts of benchmark.py: one module for each kind of measure."""
