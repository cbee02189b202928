"""How hard these tests try: SPECSORT_FUZZ=50 runs fifty times as many cases.

For a longer run that also checks each memory access of the kernels:

    SPECSORT_FUZZ=20 NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=/tmp/checked pytest tests/robustness --timeout 0
"""

import os

EFFORT = int(os.environ.get("SPECSORT_FUZZ", "1"))
