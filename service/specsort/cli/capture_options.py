"""The options of the commands that read captures. They mirror `imaging.CaptureOptions`, which loads NumPy."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from specsort.cli.option_groups import Command, option_group
from specsort_drivers.read_options import ReadOptions

if TYPE_CHECKING:
    from specsort_drivers.formats import Wanted
    from specsort_models.spectra import Spectra

_OPTIONS: dict[str, tuple[Any, str]] = {
    "dark": (Path, "A dark reference, in place of the capture's own."),
    "white": (Path, "A white reference, in place of the capture's own."),
    "panel": (float, "The white panel's reflectance, such as 0.99."),
    "background": (str, "The class that is no object."),
    "threshold": (
        float,
        "Pixels whose mean is lower are background; 0 for none. Usually 0.1 in reflectance.",
    ),
    "min_pixels": (int, "Smaller objects are ignored."),
    "wavelengths": (Path, "A .hdr, .wls or .scp file that lists the band centres."),
    "full_scale": (float, "The count at which the sensor saturates."),
    "transpose": (bool, "The file's bands are positions, and its samples bands."),
    "flip_bands": (bool, "Reverse the order of the bands."),
    "flip_samples": (bool, "Mirror the lines."),
}
_LABELLING: dict[str, tuple[Any, str]] = {
    "labels": (Path, "The label image of a cube: ENVI classification, PNG or TIFF."),
    "pixels": (int, "Single pixels to take from each region; 0 takes its mean."),
    "split_by": (Literal["object", "capture"], "What validation keeps together."),
}


def _group(options: dict[str, tuple[Any, str]]) -> Callable[[Command], Command]:
    annotations = {
        name: Annotated[
            kind | None,
            typer.Option(f"--{name.replace('_', '-')}", help=text, rich_help_panel="Line-scan captures"),
        ]
        for name, (kind, text) in options.items()
    }
    return option_group("capture_options", annotations, dict)


with_capture_options = _group(_OPTIONS)
with_labelled_capture_options = _group(_LABELLING | _OPTIONS)


def read_training_data(
    data: Path,
    options: ReadOptions,
    capture_options: dict[str, Any],
    seed: int = 0,
    wanted: "Wanted | None" = None,
    need_labels: bool = True,
) -> "Spectra":
    """Labelled spectra: from captures where `data` holds some, else from tables or instrument files."""
    from specsort_drivers.formats import read_labelled
    from specsort_drivers.formats.references import from_file, with_quantities
    from specsort_drivers.specim import is_capture

    if not (capture_options or is_capture(data)):
        return read_labelled(data, options, wanted, need_labels)
    from specsort.imaging import training_set

    options.check_for_capture()

    spectra = training_set(data, seed=seed, **capture_options)
    if wanted and wanted.values and spectra.samples is not None:
        return with_quantities(spectra, from_file(spectra.samples.tolist(), wanted, options))
    if wanted and wanted.quantities and not wanted.optional:
        raise typer.BadParameter("needs --values, since a capture has no columns.", param_hint="--quantity")
    return spectra
