"""Work on SPECIM captures and other ENVI cubes: training sets from them, and class maps of them."""

from specsort.imaging.mapping import MapSummary, map_capture
from specsort.imaging.options import CaptureOptions, SortingOptions
from specsort.imaging.training import training_set
from specsort_drivers.specim import open_capture

__all__ = ["CaptureOptions", "MapSummary", "SortingOptions", "map_capture", "open_capture", "training_set"]
