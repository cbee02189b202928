"""Pictures that say which class each pixel of a cube belongs to."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from specsort_drivers.specim import Cube, is_capture
from specsort_models.errors import LimitError, ReadError
from specsort_models.spectra import MAX_CLASSES

_SUFFIXES = (".hdr", ".png", ".tif", ".tiff", ".bmp")


def labels_beside(data: Path) -> Path | None:
    """NAME_labels, beside a capture's data or in the folder that holds capture/."""
    names = {f"{data.stem}_labels{suffix}".casefold() for suffix in _SUFFIXES}
    folders = data.parents[: 1 + (data.parent.name == "capture")]
    return next(
        (path for f in folders for path in sorted(f.iterdir()) if path.name.casefold() in names), None
    )


def read_label_image(path: Path, lines: int, columns: int) -> dict[str, NDArray[np.bool_]]:
    """Each class's pixels. 0, black and transparent are unlabelled; only an ENVI header can name classes."""
    image, names = _read_envi(path) if is_capture(path) else _read_picture(path)
    if image.shape != (lines, columns):
        turned = " It seems to be turned by 90 degrees." * (image.shape == (columns, lines))
        raise ReadError(
            f"{path.name} has {image.shape[0]} lines x {image.shape[1]} columns, but the cube has "
            f"{lines} x {columns}.{turned}"
        )
    values = np.unique(image[image > 0]).tolist()
    if not values:
        raise ReadError(f"{path.name} labels no pixel: it is 0 everywhere.")
    if len(values) > MAX_CLASSES:
        raise LimitError(
            f"{path.name} has {len(values)} different values. Paint it with hard edges, in flat colours."
        )
    masks: dict[str, NDArray[np.bool_]] = {}
    for value in values:
        name = names.get(value) or f"{value:g}"
        masks[name] = masks.get(name, False) | (image == value)
    return masks


def _read_envi(path: Path) -> tuple[NDArray[np.int64], dict[int, str]]:
    cube = Cube.open(path)
    if cube.info.bands != 1:
        raise ReadError(f"A label image has one band, but {path.name} has {cube.info.bands}.")
    return cube.read()[:, 0], dict(enumerate(cube.header.items("class names")))


def _is_painted(picture: Image.Image) -> bool:
    """A paint program orders its palette as it likes, so there 0 is a class and the background is not.

    But a mask may show its 0 as white and its 1 as black. The background is the one with more of the rim.
    """
    if picture.mode != "P":
        return False
    rgba = np.asarray(picture.convert("RGBA"))
    is_blank = ~rgba[..., :3].any(axis=-1) | (rgba[..., 3] == 0)
    is_first, rim = ~is_blank & (np.asarray(picture) == 0), np.ones_like(is_blank)
    rim[1:-1, 1:-1] = False
    has_belt = (rgba[..., 3] == 0).any() or is_blank[rim].sum() >= max(is_first[rim].sum(), 1)
    return bool(is_first.any() and has_belt)


def _read_picture(path: Path) -> tuple[NDArray[np.int64], dict[int, str]]:
    try:
        with Image.open(path) as picture:
            if len(picture.getbands()) == 1 and not _is_painted(picture):
                return np.asarray(picture).astype(np.int64), {}
            rgba = np.asarray(picture.convert("RGBA")).astype(np.int64)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise ReadError(f"{path} cannot be read as a label image: {error}") from error
    image = ((rgba[..., 0] << 16) | (rgba[..., 1] << 8) | rgba[..., 2]) * (rgba[..., 3] > 0)
    return image, {value: f"#{value:06x}" for value in np.unique(image)[: MAX_CLASSES + 1].tolist()}
