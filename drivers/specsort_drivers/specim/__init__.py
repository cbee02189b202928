"""SPECIM line-scan cameras and their files. The live camera is in `fx`, which loads Numba.

No real camera or stage has been connected. This is what each part was checked against, and what was not:

- Headers: real ones of Lumo 2018 and 2020, SpecimCUBE and the IQ, and cubes written by Spectral Python.
  Not other programs' own files.
- Counts and reflectance: real FX10, FX17 and VNIR pixels repacked as ENVI, with Spectral Python's values.
  Not an untouched `.raw`, or a log with lost frames.
- A growing capture, whose layout comes from its dark until its header is whole: our own recorder, and
  missing or stale headers. Not the order in which Lumo writes its files.
- GigE Vision: bit-exact frames from `viva-genicam`'s fake camera and packed ones from Aravis's, the exact
  count of frames lost with their packets, and a camera that dies. Not a real link.
- Features, shutter and Mono12Packed: our simulator, which follows Specim's manual, an FX10e's feature list
  and other drivers. Not the camera's own description, triggering, or the FX17e's band order.
- Wavelengths: the usual grids match real headers to 0.011 nm. Not a real calibration pack.
- The stage: a simulated controller on a pseudo-terminal. Not whether a Specim LabScanner speaks MCode.
"""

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
