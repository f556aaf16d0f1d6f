"""One patient whose values were typed, read as `predict` reads a row of a table."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from prognofuse.cohort import NewPatients
from prognofuse.cohort.reading.adjustments import UNADJUSTED, Adjustments
from prognofuse.cohort.reading.known.column import odd_cells, read_cells
from prognofuse.errors import InputError
from prognofuse.messages import message
from prognofuse.predictor import Model
from prognofuse.tables.values.cells import Cells, Origin
from prognofuse.tables.values.numeric.numbers import without_codes
from prognofuse.tables.values.text import cell_text, similar_names

NOT_NUMBERS = "calculator.not_numbers"  # The refusal whose columns a form marks.
_NO_TABLE = Origin("", np.array([1]))


def read_typed(
    model: Model, values: Mapping[str, str | float | None], adjustments: Adjustments = UNADJUSTED
) -> NewPatients:
    """`values` hold every input by its key; None is "not known". Other keys are ignored."""
    if absent := [key for key in model.columns if key not in values]:
        if near := similar_names(absent[0], values.keys() - model.columns.keys()):
            hint = message("invalid.did_you_mean", names=near)
            raise InputError("calculator.misspelt", columns=absent, hint=hint)
        raise InputError("calculator.absent", columns=absent)
    row, unreadable, unseen, written = [], [], {}, {}
    adjusted = {*adjustments.conversions, *adjustments.recodes}
    for key, column in model.inputs.items():
        value = values[key]
        if isinstance(value, float) and column.rule.kind == "number" and key not in adjusted:
            row.append(without_codes(np.array([value]), column.rule.missing))  # The quick way.
            continue
        array = pa.array([value if isinstance(value, float) else cell_text(value)])
        cells = adjustments.recoded(key, Cells(column.name, array, _NO_TABLE))
        try:
            encoded, new = read_cells(key, cells, column.rule, adjustments)
        except InputError:
            unreadable.append(key)
            continue
        row.append(encoded)
        if new:
            unseen[key] = new
        if odd := odd_cells(cells, column.rule, new):
            written[key] = np.array(odd)[cells.distinct.codes]
    if unreadable:
        raise InputError(NOT_NUMBERS, columns=unreadable)
    return NewPatients(
        np.array(["1"]), model.columns, np.column_stack(row), unseen, [], written, adjustments.kept
    )
