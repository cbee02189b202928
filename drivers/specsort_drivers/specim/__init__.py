"""SPECIM line-scan cameras and their files. The live camera is in `fx`, which loads Numba."""

from specsort_drivers.specim.capture import Capture, find_captures, is_capture, open_capture
from specsort_drivers.specim.cube import Cube
from specsort_drivers.specim.frames import Block, Camera, FrameInfo, Frames, FrameSource, Mounting
from specsort_drivers.specim.references import Reference, References

__all__ = [
    "Block",
    "Camera",
    "Capture",
    "Cube",
    "FrameInfo",
    "FrameSource",
    "Frames",
    "Mounting",
    "Reference",
    "References",
    "find_captures",
    "is_capture",
    "open_capture",
]
