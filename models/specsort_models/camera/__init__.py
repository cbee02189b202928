"""A frozen model on a line-scan camera: raw counts to classes per pixel, and pixels to objects."""

from specsort_models.camera.classifier import LineClassifier
from specsort_models.camera.flat_field import FlatField
from specsort_models.camera.objects import ObjectTracker, SeenObject
from specsort_models.camera.pixel_map import PixelMap

__all__ = ["FlatField", "LineClassifier", "ObjectTracker", "PixelMap", "SeenObject"]
