"""People who have several rows, known by a column that identifies them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from prognofuse.cohort.findings import Finding, finding
from prognofuse.cohort.reading.id_columns import holds_measurements
from prognofuse.cohort.reading.join import Ids, Joined
from prognofuse.cohort.reading.roles import read_labels
from prognofuse.cohort.reading.sources import TableColumn, label
from prognofuse.messages import Fix
from prognofuse.tables import Table
from prognofuse.tables.values.names import names_patient, names_person, words

_MAYBE_PEOPLE = {"id", "case id", "study id", "group", "cluster", "编号", "住院号", "门诊号"}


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


def repeated_patients(
    joined: Joined, included: NDArray[np.intp], groups: Ids | None, settled: set[TableColumn]
) -> list[Finding]:
    """A stop if the id, or another column that identifies people, repeats across groups."""
    lead = next(iter(joined.tables))
    for name, table in joined.tables.items():
        for header in table.columns[:200]:
            certain = (name == lead and header == joined.id_columns[name]) or names_patient(header)
            certain = certain or (names_person(header) and _names_recur(table, header))
            hinted = words(header) in _MAYBE_PEOPLE and (name, header) not in settled
            if not (certain or hinted) or (name != lead and header == joined.id_columns[name]):
                continue
            cells = table.cells(header)
            is_id = header == joined.id_columns[name]
            texts = joined.ids if is_id else joined.spread(name, read_labels(cells), "")
            people = texts[included]
            n_people, n_known = len(set(people) - {""}), np.count_nonzero(people != "")
            few = n_people <= max(10, n_known / 20)
            if n_people == n_known or (not is_id and (few or holds_measurements(cells))):
                continue
            units = included if groups is None else groups[included]
            pairs = pd.DataFrame({"person": people, "unit": units})[people != ""].drop_duplicates()
            if len(split := pairs["person"][pairs["person"].duplicated()].unique()):
                rows = table.rows[joined.rows[name][included][people == split[0]]].tolist()
                details = {"n_patients": len(split), "column": header, "source": label(table)}
                return [finding("repeated_patients", Fix("group", header), rows=rows, **details)]
    return []
