"""The choices that shape a table of dose features."""

import math
import unicodedata
from dataclasses import dataclass

from prognofuse.errors import InputError
from prognofuse.extract.dose.histogram import METRIC
from prognofuse.messages import Message

MOST_LEVELS = 1000
MOST_FRACTIONS = 200

USUAL_METRICS = (
    *(f"D{tenths / 10:.1f}cc" for tenths in range(1, 21)),
    *(f"D{percent}%" for percent in (1, 2, 5, *range(10, 100, 10), 95, 98, 99)),
    *(f"V{dose}Gy{unit}" for unit in ("", "_cc") for dose in range(5, 85, 5)),
)


@dataclass(frozen=True)
class DoseSettings:
    """What to measure. The defaults give the published features and the usual histogram measures.

    Parameters
    ----------
    structure : tuple of str
        Spellings of the structure's name, in order of preference.
    alpha_beta : float, optional
        Convert to 2 Gy equivalents with this alpha/beta, in Gy.
    fractions : int, optional
        The number of fractions of any dose for which the manifest gives none.
    metrics : tuple of str
        Further histogram measures, such as "D0.03cc", "D33%", "V47.5Gy" or "V47.5Gy_cc".
    levels : str
        The map's dose levels in Gy, as "first:last:step".
    surface_map, pictures : bool
        Whether to measure the dose-surface map, and whether to save a picture of each patient.
    """

    structure: tuple[str, ...]
    alpha_beta: float | None = None
    fractions: int | None = None
    metrics: tuple[str, ...] = ()
    levels: str = "1:100:1"
    surface_map: bool = True
    pictures: bool = True

    def __post_init__(self) -> None:
        if not self.structure or not all(name.strip() for name in self.structure):
            raise InputError("dose.no_name", setting="structure")
        if self.alpha_beta is not None and not 0 < self.alpha_beta < math.inf:
            raise InputError("dose.alpha_beta", setting="eqd2", value=self.alpha_beta)
        if self.fractions is not None:
            read_fractions(str(self.fractions), "--fractions")
        self.metric_names()
        self.dose_levels()

    def metric_names(self) -> list[str]:
        """The usual measures, then the further ones in their standard spelling."""
        return list(dict.fromkeys([*USUAL_METRICS, *map(_metric_name, self.metrics)]))

    def dose_levels(self) -> list[float]:
        """The map's levels in Gy."""
        try:
            first, last, step = map(float, unicodedata.normalize("NFKC", self.levels).split(":"))
        except ValueError:
            first = last = step = math.nan
        if not (0 < first <= last < 10_000 and 0.01 <= step < math.inf):
            raise InputError("dose.levels", setting="levels", text=self.levels)
        count = math.floor((last - first) / step + 1e-9) + 1
        if count > MOST_LEVELS:
            raise InputError(
                "dose.many_levels", setting="levels", text=self.levels, n=count, most=MOST_LEVELS
            )
        return [round(first + index * step, 6) for index in range(count)]


def read_fractions(text: str, where: str | Message) -> int:
    """A number of fractions from its text, which was found at `where`."""
    try:
        count = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        count = math.nan
    if count not in range(1, MOST_FRACTIONS + 1):
        raise InputError("dose.fractions", where=where, most=MOST_FRACTIONS, text=text)
    return int(count)


def _metric_name(text: str) -> str:
    plain = "".join(unicodedata.normalize("NFKC", text).split())
    name = plain.capitalize().replace("gy", "Gy")
    match = METRIC.fullmatch(name)
    if not match or (match["unit"] == "%" and float(match["volume"]) > 100):
        raise InputError("dose.metric", setting="metric", text=text)
    return name
