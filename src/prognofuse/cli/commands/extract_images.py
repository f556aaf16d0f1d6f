"""The `extract` commands that start from images: radiomics, convert and draft-mask."""

import unicodedata
from pathlib import Path
from typing import Annotated, Any

import typer

from prognofuse.cli.batches import Encoding, ManifestFile, TableFile, run_and_report
from prognofuse.cli.options import Jobs, Scheduler, option
from prognofuse.errors import InputError, require_extra

Image = Annotated[Path, typer.Argument(metavar="IMAGE")]
NiftiFile = Annotated[Path, option("--out", "FILE.nii.gz")]
Series = Annotated[int | None, option("--series", "N", "region")]
Structures = Annotated[list[str] | None, option("--structure", "NAME", "region")]

_FLAGS = {"features": "--feature-classes", "resegment_range": "--resegment"}


def radiomics(
    manifest: ManifestFile,
    out: TableFile,
    label: Annotated[list[int] | None, option("--label", "N", "region")] = None,
    structure: Structures = None,
    series: Series = None,
    params: Annotated[Path | None, option("--params", "FILE", "features")] = None,
    image_types: Annotated[str | None, option("--image-types", "A,B", "features")] = None,
    feature_classes: Annotated[str | None, option("--feature-classes", "A,B", "features")] = None,
    sigmas: Annotated[str | None, option("--sigmas", "MM,MM", "features")] = None,
    bin_width: Annotated[float | None, option("--bin-width", "W", "features")] = None,
    bin_count: Annotated[int | None, option("--bin-count", "N", "features")] = None,
    force_2d: Annotated[bool, option("--force-2d", "", "features")] = False,
    normalize: Annotated[bool, option("--normalize", "", "preparation")] = False,
    normalize_scale: Annotated[
        float | None, option("--normalize-scale", "S", "preparation")
    ] = None,
    remove_outliers: Annotated[
        float | None, option("--remove-outliers", "Z", "preparation")
    ] = None,
    resample: Annotated[str | None, option("--resample", "MM", "preparation")] = None,
    interpolator: Annotated[str | None, option("--interpolator", "NAME", "preparation")] = None,
    resegment: Annotated[str | None, option("--resegment", "LOW,HIGH", "preparation")] = None,
    resegment_mode: Annotated[str | None, option("--resegment-mode", "MODE", "preparation")] = None,
    encoding: Encoding = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    require_extra("imaging")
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
    mask: Annotated[Path | None, option("--mask", "RTSTRUCT", "region")] = None,
    structure: Structures = None,
) -> None:
    require_extra("imaging")
    from prognofuse.extract.images.convert import convert_to_nifti

    done = convert_to_nifti(image, out, series=_text(series), mask=mask, structures=structure or ())
    _say_notes(done.notes)
    typer.echo(f"Wrote {' and '.join(map(str, done.files))}: {done.grid}.")


def draft_mask(
    image: Image,
    box: Annotated[str, option("--box", "X1:X2,Y1:Y2,Z1:Z2")],
    out: NiftiFile,
    dark: Annotated[bool, option("--dark", "", "region")] = False,
    all_parts: Annotated[bool, option("--all-parts", "", "region")] = False,
    series: Series = None,
) -> None:
    require_extra("imaging")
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
