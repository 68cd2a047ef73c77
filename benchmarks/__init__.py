"""Speed and accuracy beside other programs: `python -m benchmarks.compare --help`."""

import os

# Set before NumPy loads, and inherited by every program that is timed.
for _library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"
os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
