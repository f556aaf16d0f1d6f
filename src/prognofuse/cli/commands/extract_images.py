"""The `extract` commands that start from images: radiomics, convert and draft-mask."""

import unicodedata
from pathlib import Path
from typing import Annotated, Any

import typer

from prognofuse.cli.batches import ManifestFile, TableFile, run_and_report
from prognofuse.cli.options import Encoding, Jobs, Scheduler, option
from prognofuse.errors import InputError, require_extra

REGION, FEATURES, PREPARATION = "Region", "Features", "Preparing the image"

# fmt: off
Image = Annotated[Path, typer.Argument(
    metavar="IMAGE", show_default=False, help="A folder of DICOM slices, or a NIfTI or NRRD file.")]
NiftiFile = Annotated[Path, option("--out", "FILE.nii.gz", None, "The new file to write.")]
Series = Annotated[int | None, option(
    "--series", "N", REGION, "The DICOM series number, where a folder holds several series.")]
Structures = Annotated[list[str] | None, option(
    "--structure", "NAME", REGION, "The structure in an RTSTRUCT. Repeat it for other spellings.")]
Labels = Annotated[list[int] | None, option(
    "--label", "N", REGION, "The label in a mask that has several. Repeat it to join labels.")]

Params = Annotated[Path | None, option(
    "--params", "FILE", FEATURES, "A PyRadiomics parameter file, or the .settings.json of an "
    "earlier table. Other options overrule it.")]
ImageTypes = Annotated[str | None, option(
    "--image-types", "A,B", FEATURES, "From Original, Wavelet, LoG, Square, SquareRoot, Logarithm, "
    "Exponential, Gradient. Default: all.")]
Classes = Annotated[str | None, option(
    "--feature-classes", "A,B", FEATURES, "From shape, firstorder, glcm, gldm, glrlm, glszm, "
    "ngtdm. Default: all.")]
Sigmas = Annotated[str | None, option(
    "--sigmas", "MM,MM", FEATURES, "The widths of the LoG filter. Default: 1,2,3,4,5.")]
BinWidth = Annotated[float | None, option(
    "--bin-width", "W", FEATURES, "The width of a grey level. Default: 25.")]
BinCount = Annotated[int | None, option(
    "--bin-count", "N", FEATURES, "A fixed number of grey levels instead.")]
Force2D = Annotated[bool, option(
    "--force-2d", "", FEATURES, "Measure texture within slices only, as for thick slices.")]

Normalize = Annotated[bool, option(
    "--normalize", "", PREPARATION, "Turn the whole image into z-scores, as for MR.")]
NormalizeScale = Annotated[float | None, option(
    "--normalize-scale", "S", PREPARATION, "Normalise, and multiply the z-scores by this, such as "
    "100.")]
RemoveOutliers = Annotated[float | None, option(
    "--remove-outliers", "Z", PREPARATION, "Normalise, and clip the z-scores at this size.")]
Resample = Annotated[str | None, option(
    "--resample", "MM", PREPARATION, "The new voxel size: 1, or 1,1,3 for x, y and z. 0 keeps an "
    "axis as it is.")]
Interpolator = Annotated[str | None, option(
    "--interpolator", "NAME", PREPARATION, "For --resample: BSpline (default), Linear, "
    "NearestNeighbor or another of SimpleITK's.")]
Resegment = Annotated[str | None, option(
    "--resegment", "LOW,HIGH", PREPARATION, "Keep the region's voxels in this range of intensity. "
    "HIGH may be left out.")]
ResegmentMode = Annotated[str | None, option(
    "--resegment-mode", "MODE", PREPARATION, "absolute (default), relative to the region's "
    "maximum, or sigma about its mean.")]
# fmt: on

_FLAGS = {"features": "--feature-classes", "resegment_range": "--resegment"}


def add_commands(extract_app: typer.Typer) -> None:
    """Add the image commands to `prognofuse extract`."""
    extract_app.command()(radiomics)
    extract_app.command()(convert)
    extract_app.command("draft-mask")(draft_mask)


def radiomics(
    manifest: ManifestFile,
    out: TableFile,
    label: Labels = None,
    structure: Structures = None,
    series: Series = None,
    params: Params = None,
    image_types: ImageTypes = None,
    feature_classes: Classes = None,
    sigmas: Sigmas = None,
    bin_width: BinWidth = None,
    bin_count: BinCount = None,
    force_2d: Force2D = False,
    normalize: Normalize = False,
    normalize_scale: NormalizeScale = None,
    remove_outliers: RemoveOutliers = None,
    resample: Resample = None,
    interpolator: Interpolator = None,
    resegment: Resegment = None,
    resegment_mode: ResegmentMode = None,
    encoding: Encoding = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compute 1,781 radiomics features. The manifest's columns: patient_id, image, mask."""
    require_extra("imaging", "Extracting radiomics")
    from prognofuse.extract.manifest import read_manifest
    from prognofuse.extract.radiomics.patient import FILE_COLUMNS, OPTIONAL_COLUMNS, extract_patient

    spacing = _numbers(resample, "--resample")
    classes = _words(feature_classes)
    options = {
        "labels": label,
        "structures": structure,
        "series": _text(series),
        "image_types": _words(image_types),
        "features": None if classes is None else dict.fromkeys(classes, ()),
        "sigmas": _numbers(sigmas, "--sigmas"),
        "bin_width": bin_width,
        "bin_count": bin_count,
        "force_2d": force_2d or None,
        "normalize": normalize or bool(normalize_scale or remove_outliers) or None,
        "normalize_scale": normalize_scale,
        "remove_outliers": remove_outliers,
        "resample": spacing * 3 if spacing and len(spacing) == 1 else spacing,
        "interpolator": interpolator,
        "resegment_range": _numbers(resegment, "--resegment"),
        "resegment_mode": resegment_mode,
    }
    settings = _settings(params, {k: value for k, value in options.items() if value is not None})
    patients = read_manifest(manifest, FILE_COLUMNS, optional=OPTIONAL_COLUMNS, encoding=encoding)
    run_and_report(
        "radiomics", extract_patient, settings, patients, out, jobs=jobs, scheduler=scheduler
    )


def convert(
    image: Image,
    out: NiftiFile,
    series: Series = None,
    mask: Annotated[
        Path | None,
        option("--mask", "RTSTRUCT", REGION, "Also write a structure, as FILE_mask.nii.gz."),
    ] = None,
    structure: Structures = None,
) -> None:
    """Convert a DICOM series to NIfTI, which keeps no name or other identifier."""
    require_extra("imaging", "Converting images")
    from prognofuse.extract.images.convert import convert_to_nifti

    done = convert_to_nifti(image, out, series=_text(series), mask=mask, structures=structure or ())
    _say_notes(done.notes)
    typer.echo(f"Wrote {' and '.join(map(str, done.files))}: {done.grid}.")


def draft_mask(
    image: Image,
    box: Annotated[
        str,
        option(
            "--box",
            "X1:X2,Y1:Y2,Z1:Z2",
            None,
            "The first and last column, row and slice around the lesion, counted from 0.",
        ),
    ],
    out: NiftiFile,
    dark: Annotated[
        bool, option("--dark", "", REGION, "The lesion is darker than its surroundings.")
    ] = False,
    all_parts: Annotated[
        bool, option("--all-parts", "", REGION, "Keep every part, not only the largest.")
    ] = False,
    series: Series = None,
) -> None:
    """Draft a mask by Otsu's threshold inside a box, with a picture, for a person to correct."""
    require_extra("imaging", "Drafting a mask")
    from prognofuse.extract.images.draft import parse_box, write_draft

    draft, picture = write_draft(
        image, parse_box(box), out, series=_text(series), dark=dark, all_parts=all_parts
    )
    _say_notes(draft.region.notes)
    kept = f"{'all' if all_parts else 'the largest of'} {draft.parts:,} parts"
    typer.echo(
        f"Wrote {out}: {draft.cubic_centimetres:,.2f} cc at a threshold of {draft.threshold:g}"
        f"{f', {kept}' if draft.parts > 1 else ''}.\n"
        f"This is a draft. Look at {picture}, then correct the mask in 3D Slicer or ITK-SNAP."
    )


def _settings(params: Path | None, given: dict[str, Any]) -> Any:
    from prognofuse.extract.radiomics import RadiomicsSettings, read_parameters

    if "bin_width" in given and "bin_count" in given:
        raise InputError("--bin-width and --bin-count exclude each other.\nGive one of them.")
    values = read_parameters(params).model_dump() if params else {}
    if "bin_width" in given or "bin_count" in given:
        for name in [name for name in values if "bin" in name.split("_")]:
            del values[name]
    flags = {name: f"--{name.replace('_', '-')}" for name in given} | _FLAGS
    settings = RadiomicsSettings.checked(values | given, flags)
    for name, needed, met in (
        ("interpolator", "--resample", settings.resample),
        ("resegment_mode", "--resegment", settings.resegment_range),
        ("sigmas", "LoG among the --image-types", "LoG" in settings.image_types),
    ):
        if name in given and not met:
            raise InputError(
                f"{flags[name]} has no effect without {needed}.\nGive both, or neither."
            )
    return settings


def _words(text: str | None) -> list[str] | None:
    return None if text is None else unicodedata.normalize("NFKC", text).replace(",", " ").split()


def _numbers(text: str | None, flag: str) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in _words(text) or [""]]
    except ValueError:
        raise InputError(
            f'{flag} takes numbers, but got "{text}".\nSeparate them by commas, without units.'
        ) from None


def _text(number: int | None) -> str | None:
    return None if number is None else str(number)


def _say_notes(notes: tuple[str, ...]) -> None:
    for note in notes:
        typer.echo(f"Note: {''.join(filter(str.isprintable, note))}")
