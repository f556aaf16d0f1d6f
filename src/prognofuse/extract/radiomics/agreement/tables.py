"""X.retest.csv and X.agreement.csv, and what the terminal says of them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from prognofuse.extract.manifest import ID
from prognofuse.extract.outputs import Companion, Extracted
from prognofuse.extract.radiomics.agreement.readings import READINGS, SECOND_READER, VALUES
from prognofuse.intraclass import intervals_hold, two_way
from prognofuse.messages import Fix, Message, message
from prognofuse.settings import DEFAULT_MIN_ICC
from prognofuse.tables.provenance import AGREEMENT, RETEST
from prognofuse.tables.readings import DICE, PERTURBATION_MM, READING, Kind, kind_of_reading
from prognofuse.tables.write import csv_bytes

Done = dict[str, Extracted]  # by patient id


class _Comparison(NamedTuple):
    kind: Kind
    n_patients: int
    median_dice: float
    readings: np.ndarray  # patients x readings x features


def describe_readings(table: Path, done: Done) -> Iterator[Message]:
    """A summary of each kind of reading, and how a study uses them."""
    if not (comparisons := list(_comparisons(done))):
        return
    for each in comparisons:
        icc = two_way(each.readings).absolute()
        yield message(
            "readings.summary",
            path=table,
            kind=message(f"readings.kind.{each.kind}"),
            n=each.n_patients,
            dice=each.median_dice,
            n_above=np.count_nonzero(icc > DEFAULT_MIN_ICC),
            n_features=len(icc),
            threshold=DEFAULT_MIN_ICC,
        )
    fix = Fix("retest", {table.stem: table.with_suffix(RETEST)})
    yield message("readings.wrote", fix=fix, path=table.with_suffix(AGREEMENT))


def has_second_reader(done: Done) -> bool:
    return bool((_further(done)[0][READING] == SECOND_READER).any())


def _features(done: Done) -> list[str]:
    return list(next(iter(done.values())).features)


def _further(done: Done) -> tuple[pd.DataFrame, np.ndarray]:
    """Whose and which each further reading is, and its features."""
    rows = [{ID: id} | each for id in done for each in done[id].facts.get(READINGS, ())]
    about = pd.DataFrame(rows, columns=[ID, READING, DICE, PERTURBATION_MM])
    return about, np.array([row[VALUES] for row in rows], dtype=float)


def _comparisons(done: Done) -> Iterator[_Comparison]:
    about, values = _further(done)
    about = about[(about[READING] != SECOND_READER) | (about[DICE] < 1)]  # Else it is a copy.
    for kind, own in about.groupby(about[READING].map(kind_of_reading), sort=False):
        (patient, ids), (reading, names) = pd.factorize(own[ID]), pd.factorize(own[READING])
        readings = np.full((len(ids), 1 + len(names), values.shape[1]), np.nan)
        readings[:, 0] = [list(done[id].features.values()) for id in ids]
        readings[patient, 1 + reading] = values[own.index]
        median_dice = own.groupby(ID)[DICE].mean().median()
        yield _Comparison(kind, len(ids), median_dice, readings)


def _retest(done: Done) -> bytes | None:
    about, values = _further(done)
    if about.empty:
        return None
    features = pd.DataFrame(values, columns=_features(done))
    return csv_bytes(pd.concat([about.dropna(axis=1, how="all"), features], axis=1))


def _agreement(done: Done) -> bytes | None:
    tables = []
    for kind, _, _, readings in _comparisons(done):
        everyone = np.array([list(each.features.values()) for each in done.values()], dtype=float)
        analysis, hold = two_way(readings), intervals_hold(readings, everyone)
        columns: dict[str, object] = {"feature": _features(done), "comparison": kind}
        columns["patients"] = analysis.n_patients.astype(int)
        for name, icc in (("icc", analysis.agreement()), ("consistency", analysis.consistency())):
            estimate, low, high = icc.with_limits_where(hold)
            columns |= {name: estimate, f"{name}_low": low, f"{name}_high": high}
        tables.append(pd.DataFrame(columns).round(6))
    return csv_bytes(pd.concat(tables)) if tables else None


COMPANIONS = Companion(RETEST, _retest), Companion(AGREEMENT, _agreement)
