"""Columns that a model ignores because they were constant, but that vary in a new cohort."""

from collections.abc import Iterator, Sequence

import numpy as np

from prognofuse.errors import InputError
from prognofuse.messages import message
from prognofuse.results import schema
from prognofuse.results.model_card import ModelCard
from prognofuse.results.patients.columns import FEWEST_PATIENTS, describe, known
from prognofuse.tables import Table
from prognofuse.tables.values.infer import infer_column
from prognofuse.tables.values.pooling import pool

_VARIED_SHARE = 0.2


def ignored_shifts(card: ModelCard, tables: Sequence[Table]) -> Iterator[schema.Shift]:
    for column in card.constant_columns:
        for table in tables:
            if (header := table.find(column.column)) and (found := _varied(table, header)):
                wording = message("shift.ignored", column=column.column)
                yield schema.Shift(
                    column=column.column,
                    view=column.view,
                    code="constant",
                    message=str(wording),
                    wording=wording,
                    details={"cohort": "development"},
                    smd=None,
                    levels=found[0],
                    development=schema.Description(n=card.n_patients, missing=0, sd=0),
                    external=found[1],
                )
                break


def _varied(table: Table, header: str) -> tuple[list[str], schema.Description] | None:
    """The column's levels and summary, if a good share of patients lack its commonest value."""
    try:
        typed = infer_column(table.cells(header), None, ())
    except InputError:  # A column that the model does not read must not stop its evaluation.
        return None
    counts = np.unique(known(typed.values), return_counts=True)[1]
    if counts.sum() - counts.max(initial=0) < max(FEWEST_PATIENTS, _VARIED_SHARE * counts.sum()):
        return None
    values, levels = typed.values, typed.rule.levels
    if levels:
        codes = np.nan_to_num(values, nan=-1).astype(np.intp)
        counts = np.bincount(codes[codes >= 0], minlength=len(levels))
        rule, recoded = pool(typed.rule, counts, header)
        values, levels = np.append(recoded, np.nan)[codes], rule.levels
    return list(levels), describe(values, dict(enumerate(levels)), numeric=not levels)
