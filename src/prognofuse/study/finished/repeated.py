"""Which studies tested the same outcome in the same patients.

The best of several such scores is inflated, though each alone is honest (Cawley and Talbot 2010,
Journal of Machine Learning Research 11:2079). No scientific library is loaded.
"""

import csv
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from prognofuse.study.finished.headline import headline
from prognofuse.study.running.folder import PREDICTIONS, TRAINING_PREDICTIONS

_LEAST_AGREEMENT = 0.8  # It leaves room for corrected cells, and for longer follow-up.
_FEWEST_TELLING = 3  # Patients outside the commonest class. Fewer could agree by chance.


@dataclass(frozen=True)
class Tested:
    """What a study was tested on. `truths` are its held-out patients' outcomes, by their ids."""

    outcome: str
    class_counts: Sequence[int]
    truths: Mapping[str, str]

    def repeats(self, other: "Tested") -> bool:
        """Ids alone prove nothing, as many tables number their patients from 1."""
        shared = self.truths.keys() & other.truths.keys()
        pairs = Counter((self.truths[each], other.truths[each]) for each in shared)
        swapped = Counter({(b, a): n for (a, b), n in pairs.items()})
        both_ways = [x for x in (_agreement(pairs), _agreement(swapped)) if x is not None]
        if self.outcome.casefold() != other.outcome.casefold():
            return both_ways == [1, 1]  # The column was renamed.
        if both_ways:
            return max(both_ways) >= _LEAST_AGREEMENT
        # Two random hold-outs of one cohort may share hardly anyone.
        return sorted(self.class_counts) == sorted(other.class_counts)


def repeated_studies(folders: Iterable[Path]) -> list[list[Path]]:
    """Of these results folders, each set of two or more on the same patients and outcome."""
    tested = {folder: found for folder in folders if (found := _tested_in(folder))}
    groups: list[list[Path]] = []
    for folder, own in tested.items():
        joined = [group for group in groups if any(own.repeats(tested[each]) for each in group)]
        groups = [group for group in groups if group not in joined]
        groups.append([*(each for group in joined for each in group), folder])
    return [group for group in groups if len(group) > 1]


def _agreement(pairs: Counter[tuple[str, str]]) -> float | None:
    """Goodman and Kruskal's (1954) lambda: the share of errors in guessing the second outcome
    that knowing the first avoids. It ignores how the classes are spelt."""
    totals: Counter[str] = Counter()
    commonest: Counter[str] = Counter()
    for (first, second), n in pairs.items():
        totals[second] += n
        commonest[first] = max(commonest[first], n)
    errors_without = pairs.total() - max(totals.values(), default=0)
    errors_with = pairs.total() - commonest.total()
    return 1 - errors_with / errors_without if errors_without >= _FEWEST_TELLING else None


def _tested_in(folder: Path) -> Tested | None:
    if not (found := headline(folder)):
        return None
    truths: dict[str, str] = {}
    for path in (folder / TRAINING_PREDICTIONS, folder / PREDICTIONS):
        with suppress(OSError, ValueError, KeyError, csv.Error):  # Excel may have saved it anew.
            truths |= _truths(path, path.stat().st_mtime_ns)
    return Tested(found.outcome, found.class_counts, truths)


@lru_cache(maxsize=256)
def _truths(path: Path, version: int) -> dict[str, str]:
    """The first model's first repeat has every patient once."""
    truths, first = {}, None
    with path.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            first = first or (row["model"], row["repeat"])
            if (row["model"], row["repeat"]) != first:
                break
            truths[row["patient_id"]] = row.get("status") or row["outcome"]
    return truths
