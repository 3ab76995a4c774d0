import os

# Kernels check every index under test, here and in each process that a test starts.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
