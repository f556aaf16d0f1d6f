"""Telling computed features from patients' characteristics, by their headers alone."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from prognofuse.tables.values.names import names_age, words
from prognofuse.tables.values.text import alike_in_series, remembered

MOST_CHARACTERISTICS = 30  # More columns than this are seldom written down by hand.
_FEWEST_DOSES = 3  # Alone, "Dmax" or "V600" means something else.

# Families and filters, as PyRadiomics, `extract` and their like write them. A radiologist too
# records a "shape", so that word needs a measure after it.
_RADIOMIC = re.compile(
    r"(?i)(?<![a-z])(?:(?:first_?order|gl(?:cm|rlm|szm|dzm|dm)|ngtdm|ngldm|wavelet|fractal"
    r"|skewness|kurtosis)(?![a-z])|log.sigma|original.shape|shape(?:2d)?.(?:elong|flat|least|major"
    r"|minor|max|mesh|voxel|pixel|spheric|surface|perimeter|compact|volume)"
    r"|diagnostics.(?:image|mask)|general_info_)"
)
# As in wavelet-LLH_glcm_Contrast, whatever stands before it and whatever R made of the dashes.
_PYRADIOMICS = re.compile(
    r"(?i)(?:original[_.]shape(?:2d)?|(?<![a-z])(?:firstorder|gl(?:cm|dm|rlm|szm)|ngtdm))[_.][a-z\d]"
)
# Points of a dose-volume histogram. Cyclin D1 and D2-40 are stains.
_DOSE = re.compile(
    r"(?i)(?<![a-z\d])(?:d_?(?:min|mean|max)|d\d\d+|d[\d.]+ ?(?:%|cc)|v\d+(?:gy)?|volume_cc|\d+gy)"
    r"(?![a-z\d])"
)
_LETTERS = re.compile(r"[^\d\s]+")
_SEX_OR_STAGE = re.compile(
    r"\b(?:sex|gender|(?:fe)?male|[cp]?[tnm]?stage|[cp]?tnm)\b|性别|性別|分期"
)


def has_pyradiomics_name(header: str) -> bool:
    return bool(_PYRADIOMICS.search(header))


def named_features(headers: Sequence[str]) -> set[str]:
    """Those that are named as radiomics or dose features."""
    doses = set(filter(_is_dose, headers))
    return set(filter(_is_radiomic, headers)) | (doses if len(doses) >= _FEWEST_DOSES else set())


def computed_features(headers: Sequence[str]) -> set[str]:
    """`named_features`, and long series with one first or last word, as `DL_7` or `EGFR_cnv`."""
    # "CT_stage" is of no series with "CT_original_glcm_Idm".
    ends = {header: _ends(header) for header in headers if not _is_radiomic(header)}
    sizes = Counter(chain.from_iterable(ends.values()))
    long = {end for end, size in sizes.items() if size > MOST_CHARACTERISTICS}
    in_series = {header for header, both in ends.items() if not long.isdisjoint(both)}
    return in_series | named_features(headers)


def describe_patients(headers: Iterable[str]) -> bool:
    """Whether age, sex or stage is among them."""
    return any(names_age(header) or _SEX_OR_STAGE.search(words(header)) for header in headers)


def beside_features(headers: Sequence[str], *, only_source: bool = False) -> list[str]:
    """The patients' characteristics in a table that also has features, as one sheet often has.

    They must show themselves by age, sex or stage, unless the table is the `only_source` of any
    and its features are known by name.
    """
    features = computed_features(headers)
    others = [header for header in headers if header not in features]
    if features and len(others) > MOST_CHARACTERISTICS:  # Unknown features stand among known ones.
        places = [j for j, header in enumerate(headers) if header in features]
        others = [*headers[: places[0]], *headers[places[-1] + 1 :]]
    if not features or len(others) > MOST_CHARACTERISTICS:
        return []
    evident = describe_patients(others) or (only_source and features == named_features(headers))
    return others if evident else []


def characteristics(headers: Sequence[str]) -> set[str]:
    """`beside_features`, and age, sex and stage even among features that no header gives away."""
    unknown = set(headers) - computed_features(headers)
    return {*beside_features(headers), *(each for each in unknown if describe_patients([each]))}


@remembered
def _is_radiomic(header: str) -> bool:
    return bool(_RADIOMIC.search(header))


@alike_in_series
def _is_dose(header: str) -> bool:
    return bool(_DOSE.search(header))


@alike_in_series
def _ends(header: str) -> tuple[str, str]:
    """The first and last word, each marked as such."""
    parts = _LETTERS.findall(words(header)) or [""]
    return f"first {parts[0]}", f"last {parts[-1]}"
