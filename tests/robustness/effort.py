"""How hard these tests try: SPECSORT_FUZZ=50 runs fifty times as many cases."""

import os

EFFORT = int(os.environ.get("SPECSORT_FUZZ", "1"))
