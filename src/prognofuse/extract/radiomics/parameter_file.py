"""Settings from a PyRadiomics parameter file, or from the record beside an earlier table."""

from pathlib import Path
from typing import Any

import yaml

from prognofuse.errors import InputError
from prognofuse.extract.outputs import FORMAT
from prognofuse.extract.radiomics.settings import RadiomicsSettings

_FIELDS = {
    "binWidth": "bin_width",
    "binCount": "bin_count",
    "normalize": "normalize",
    "normalizeScale": "normalize_scale",
    "removeOutliers": "remove_outliers",
    "resampledPixelSpacing": "resample",
    "interpolator": "interpolator",
    "padDistance": "pad_distance",
    "preCrop": "pre_crop",
    "resegmentRange": "resegment_range",
    "resegmentMode": "resegment_mode",
    "resegmentShape": "resegment_shape",
    "force2D": "force_2d",
    "force2Ddimension": "force_2d_dimension",
    "voxelArrayShift": "voxel_array_shift",
    "gldm_a": "gldm_a",
    "minimumROISize": "minimum_size",
    "minimumROIDimensions": "minimum_dimensions",
    "label": "labels",
    "sigma": "sigmas",
    "wavelet": "wavelet",
    "gradientUseSpacing": "gradient_use_spacing",
}
_SPELLING = {field: name for name, field in _FIELDS.items()} | {
    "image_types": "imageType",
    "features": "featureClass",
    "bin_width_by_type": "binWidth",
    "bin_count_by_type": "binCount",
}
_OWN_SETTING = {"LoG": "sigma", "Wavelet": "wavelet", "Gradient": "gradientUseSpacing"}
_ONLY_VALUE = {
    "distances": [1],
    "symmetricalGLCM": True,
    "weightingNorm": None,
    "level": 1,
    "start_level": 0,
    "label_channel": 0,
}
# These change no value. Masks are always checked against the image, and moved to its grid.
_WITHOUT_EFFECT = ("additionalInfo", "correctMask", "geometryTolerance", "enableCExtensions")


def read_parameters(path: Path) -> RadiomicsSettings:
    """Read a YAML or JSON file. A setting that is not implemented is refused, never ignored."""
    try:
        document = _mapping(yaml.safe_load(path.read_bytes()), "The file")
        if document.get("command") == "extract radiomics":
            if document.get("format") != FORMAT:
                raise InputError("A later release wrote it.\nUpdate Prognofuse.")
            return RadiomicsSettings.checked(_mapping(document.get("settings"), "settings"), {})
        return RadiomicsSettings.checked(_translate(document), _SPELLING)
    except OSError as error:
        raise InputError(f'Cannot read "{path}": {error.strerror}.\nCheck its spelling.') from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f'"{path.name}" is not valid YAML at line {line}: {error.problem}.\n'
            "Indent with spaces, and put a space after each colon."
        ) from None
    except yaml.YAMLError:
        raise InputError(f'"{path.name}" is not UTF-8 text.\nSave it again as UTF-8.') from None
    except InputError as error:
        raise InputError(f'In "{path.name}": {error}') from None


def _translate(document: dict[str, Any]) -> dict[str, Any]:
    sections = ("imageType", "featureClass", "setting")
    strangers = [name for name in document if name not in sections]
    if strangers or not document:
        problem = f'The section "{strangers[0]}" is not implemented' if strangers else "It is empty"
        raise InputError(f"{problem}.\nA parameter file has the sections {', '.join(sections)}.")
    values = _settings(_mapping(document.get("setting"), "setting"))
    values.setdefault("bin_width", 25.0)  # The file's author has chosen it, if only by silence.
    types = _mapping(document.get("imageType"), "imageType") or {"Original": {}}
    values["image_types"] = list(types)
    for image_type, section in types.items():
        for field, value in _settings(_mapping(section, image_type)).items():
            if field in ("bin_width", "bin_count"):
                values.setdefault(f"{field}_by_type", {})[image_type] = value
            elif _SPELLING[field] == _OWN_SETTING.get(image_type):
                values[field] = value
            elif value != values.get(field):
                raise InputError(
                    f"{_SPELLING[field]} is not implemented for {image_type} alone.\n"
                    'Move it to the section "setting".'
                )
    if "LoG" in types and "sigmas" not in values:
        raise InputError("LoG has no sigma.\nGive its widths in mm, as in LoG: {sigma: [1.0, 3.0]}")
    if classes := _mapping(document.get("featureClass"), "featureClass"):
        values["features"] = {family: names or () for family, names in classes.items()}
    return values


def _settings(section: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for name, value in section.items():
        if name in _FIELDS:
            if value is not None:
                values[_FIELDS[name]] = [value] if name == "label" else value
        elif name in _ONLY_VALUE:
            if value != _ONLY_VALUE[name]:
                raise InputError(
                    f"{name}: {value} is not implemented.\n"
                    "Remove the line, or extract with PyRadiomics itself."
                )
        elif name not in _WITHOUT_EFFECT:
            raise InputError(
                f'The setting "{name}" is not implemented.\n'
                f"Remove it, or correct its spelling. Implemented are: {', '.join(_FIELDS)}."
            )
    if section.get("interpolator", "") is None:  # PyRadiomics's way to turn resampling off.
        values.pop("resample", None)
    return values


def _mapping(section: Any, name: str) -> dict[str, Any]:
    if section is None:
        return {}
    if not isinstance(section, dict):
        raise InputError(
            f'{name} must consist of "name: value" lines.\nPut a space after each colon.'
        )
    return {str(key): value for key, value in section.items()}
