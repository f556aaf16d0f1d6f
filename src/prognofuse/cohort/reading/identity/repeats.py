"""People who have several rows, known by a column that identifies them.

A header such as `patient_id` is believed. Any other id must show that it is a person's, by rows
that match in age and sex: those of a doctor, a ward or a hospital do not.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.reading.identity.id_columns import (
    SAMPLED_CELLS,
    holds_codes,
    holds_measurements,
    may_name_hospital,
    names_staff,
)
from prognofuse.cohort.reading.join import Ids, Joined, Rows
from prognofuse.cohort.reading.sources import TableColumn, label
from prognofuse.messages import Fix, Message, message
from prognofuse.tables import Table
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.missing import is_missing
from prognofuse.tables.values.names import (
    names_age,
    names_date,
    names_patient,
    names_person,
    names_record,
    words,
)

_SEARCHED_COLUMNS = 300
_MAYBE_PEOPLE = {"id", "case id", "study id", "group", "cluster", "编号", "住院号", "门诊号"}
_ID_LIKE = re.compile(r"(?:id|barcode|identifier|\b(?:no|nr|num|number|code|key|ref)|号|號|码)$")
_BIRTH = re.compile(
    r"\b(?:dob|yob|born|birthday)\b|(?:of|to) birth|birth ?(?:date|year)|出生[日年]|生日"
)
_SEX = re.compile(r"\b(?:sex|gender|male|female|geschlecht|sexo)\b|性别|性別")
_AVERAGE = re.compile(r"\b(?:mean|median|average)\b|平均")
_YEARS_APART = 2  # A person's rows may come from different years.
_FALSE_STOP_CHANCE = 0.001
_LEAST_KAPPA = 0.6
_FEWEST_PAIRS, _UNRELATED = 20, 0.4  # The correlation of one person's ages is near 1.


def repeated_patients(
    joined: Joined, included: Rows, groups: Ids | None, settled: set[TableColumn], vouched: bool
) -> list[Finding]:
    """A stop if the id, or another column that identifies people, repeats across groups.

    `settled` columns have a use that the user chose. If the user has `vouched` for the ids, only
    a column that is headed as the patient's can overrule them.
    """
    lead = next(iter(joined.tables))
    traits = Traits(joined, included)
    units = included if groups is None else groups[included]
    for name, table in joined.tables.items():
        for position, header in enumerate(table.columns[:_SEARCHED_COLUMNS]):
            is_id = header == joined.id_columns[name]
            certain = is_id or (names_patient(header) and not may_name_hospital(header))
            if (is_id and name != lead) or names_staff(header):
                continue
            if not certain and (vouched or not _may_identify(table, header, position)):
                continue
            if not (is_id or _has_repeated_codes(table.cells(header))):
                continue
            people = joined.ids[included] if is_id else _texts(joined, name, header)[included]
            n_people, n_known = len(set(people) - {""}), np.count_nonzero(people != "")
            if n_people == n_known:
                continue
            many = n_people > max(10, n_known / 20)
            hinted = words(header) in _MAYBE_PEOPLE and (name, header) not in settled
            if not (
                is_id
                or (many and (certain or hinted))
                or (may_name_hospital(header) and not traits.ages and 2 * n_people > n_known)
                or (many and names_person(header) and _names_recur(table, header))
                or (n_people > 3 and traits.match_within(people, headed_as_id(header)))
            ):
                continue
            pairs = pd.DataFrame({"person": people, "unit": units})[people != ""].drop_duplicates()
            if len(split := pairs["person"][pairs["person"].duplicated()].unique()):
                rows = table.rows[joined.rows[name][included][people == split[0]]].tolist()
                fixes, vouch = ways_on(header, joined.id_columns[lead])
                if certain:
                    fixes, vouch = fixes[:1], message("finding.vouch.never")
                details = {"n_patients": len(split), "column": header, "source": label(table)}
                return [finding("repeated_patients", fixes, rows=rows, vouch=vouch, **details)]
    return []


def with_ids_by_part(joined: Joined, parts: Ids) -> Joined:
    """Ids such as `test:17`, where each cohort or site has numbered its patients afresh.

    Rows with one id are different people if their ages are unrelated.
    """
    rows = pd.DataFrame({"id": joined.ids, "part": parts})
    again = rows["id"].duplicated().to_numpy()
    if len(joined.tables) > 1 or again.sum() < _FEWEST_PAIRS or rows.duplicated().any():
        return joined
    correlations = []
    for age in Traits(joined, np.arange(len(rows))).ages:
        years = pd.Series(np.where(age >= 0, age, np.nan))
        first = years.groupby(joined.ids).transform("first")
        correlations.append(years[again].corr(first[again], min_periods=_FEWEST_PAIRS))
    if not correlations or not np.fmax.reduce(correlations) < _UNRELATED:
        return joined
    note = finding("ids_by_part", column=next(iter(joined.id_columns.values())))
    return replace(joined, ids=parts + ":" + joined.ids, findings=[*joined.findings, note])


def ways_on(person_column: str | None, id_column: str | None) -> tuple[list[Fix], Message]:
    """The fixes for rows that seem to be one person's, and a sentence on vouching for them."""
    group = Fix("group", person_column) if person_column else Fix("group")
    if id_column is None:
        return [group], message("finding.vouch.without_ids")
    keep = Fix("keep", [id_column])
    return [group, keep], message("finding.vouch.for_ids", fix=keep)


def _tells_age(header: str) -> bool:
    return names_age(header) or bool(_BIRTH.search(words(header)))


def describes_person(header: str) -> bool:
    """Whether a column is one of those that `Traits` reads."""
    return _tells_age(header) or bool(_SEX.search(words(header)))


def headed_as_id(header: str) -> bool:
    return names_record(header) or names_person(header) or bool(_ID_LIKE.search(words(header)))


def _may_identify(table: Table, header: str, position: int) -> bool:
    """Whether a column's header, place or cells are those of an id."""
    if _tells_age(header) or names_date(header):
        return False
    headed = headed_as_id(header) or words(header) in _MAYBE_PEOPLE
    return headed or position < 3 or holds_codes(table.first_cells(header, SAMPLED_CELLS))


def _has_repeated_codes(cells: Cells) -> bool:
    """Whether some cell occurs twice, in a column that is no measurement."""
    if holds_measurements(cells):
        return False
    texts, counts, _ = cells.distinct
    return any(texts[i] for i in np.flatnonzero(counts > 1))


def _texts(joined: Joined, name: str, header: str) -> Ids:
    """A column's cells for each patient, in one spelling, and ``""`` where empty."""
    cells = joined.tables[name].cells(header)
    keys = np.array(["" if is_missing(key) else key for key in cells.keys], dtype=object)
    return joined.spread(name, keys[cells.distinct.codes], "")


class Traits:
    """The columns of age, or birth, and of sex. They are read only if some id repeats."""

    def __init__(self, joined: Joined, included: Rows) -> None:
        self._joined, self._included = joined, included

    @cached_property
    def ages(self) -> list[NDArray[np.float64]]:
        return self._read(_tells_age)

    @cached_property
    def sexes(self) -> list[NDArray[np.float64]]:
        return self._read(lambda header: bool(_SEX.search(words(header))))

    def match_within(self, people: Ids, is_id: bool) -> bool:
        """Whether rows with one id match in age, and in sex if it is known, far beyond chance."""
        codes = pd.factorize(people)[0]
        order = np.argsort(codes, kind="stable")
        order = order[people[order] != ""]
        codes = codes[order]
        sex = self.sexes[0][order] if self.sexes else np.zeros(len(order))
        sex_kappa, sex_chance = _agreement(codes, sex, 0)
        if sex_kappa < _LEAST_KAPPA:
            return False
        for age in (each[order] for each in self.ages):
            # Strata of age and sex match too. But unlike people, no two of them are alike.
            persons = pd.DataFrame({"age": age, "sex": sex})[np.diff(codes, prepend=-1) > 0]
            if not is_id and persons.dropna().duplicated().sum() < len(persons) / 10:
                continue
            for tolerance in (0, _YEARS_APART):
                kappa, chance = _agreement(codes, age, tolerance)
                beyond_chance = chance < 1 and chance * sex_chance < _FALSE_STOP_CHANCE
                if kappa >= _LEAST_KAPPA and beyond_chance:
                    return True
        return False

    def _read(self, is_wanted: Callable[[str], bool]) -> list[NDArray[np.float64]]:
        columns = (
            _as_numbers(_texts(self._joined, name, header)[self._included])
            for name, table in self._joined.tables.items()
            for header in table.columns[:_SEARCHED_COLUMNS]
            if is_wanted(header) and not (names_staff(header) or _AVERAGE.search(words(header)))
        )
        return [values for values in columns if pd.Series(values).nunique() > 1]


def _as_numbers(texts: Ids) -> NDArray[np.float64]:
    """Years as they are. Words, bands and z-scores become codes too far apart to seem close."""
    codes, distinct = pd.factorize(texts)
    numbers = np.array(pd.to_numeric(distinct, errors="coerce"), dtype=float)
    are_years = np.nanmax(np.abs(numbers), initial=0) > 20
    coded = np.flatnonzero((distinct != "") & (np.isnan(numbers) | ~are_years))
    numbers[coded] = -1e9 - 10 * coded
    return numbers[codes]


def _agreement(people: Rows, trait: NDArray[np.float64], tolerance: float) -> tuple[float, float]:
    """Cohen's kappa between successive rows of one person, and the chance of so many matches.

    The rows are sorted by person. Every person with several rows counts once.
    """
    people, trait = people[~np.isnan(trait)], trait[~np.isnan(trait)]
    same_person, match = np.diff(people) == 0, np.abs(np.diff(trait)) <= tolerance
    if not same_person.any():
        return 1.0, 1.0
    ordered = np.sort(trait)
    n_near = np.searchsorted(ordered, trait + tolerance, "right")
    n_near -= np.searchsorted(ordered, trait - tolerance)
    by_chance = float(n_near.mean()) / len(trait)
    shares = pd.Series(match[same_person]).groupby(people[1:][same_person]).mean()
    if by_chance == 1:
        return 1.0, 1.0
    kappa = (shares.mean() - by_chance) / (1 - by_chance)
    return kappa, scipy.special.bdtrc(int(shares.sum()) - 1, len(shares), by_chance)


def _names_recur(table: Table, header: str) -> bool:
    """Whether rows with one name also agree in a number, such as age, which namesakes do not."""
    names = pd.Series(table.text(header))
    again = (names.duplicated() & (names != "")).to_numpy()
    if again.sum() < 5:
        return False
    for other in table.columns[:30]:
        values = pd.Series(table.text(other))
        filled = values.str.match(r"\d")
        if other != header and filled.mean() > 0.8 and values.value_counts().max() < len(names) / 5:
            same = values == values.groupby(names).transform("first")
            if same[again].mean() > 0.75:
                return True
    return False
