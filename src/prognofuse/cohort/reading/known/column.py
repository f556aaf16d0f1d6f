"""One column of new patients, read by the rule of another cohort."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from prognofuse.cohort.model import Texts
from prognofuse.cohort.reading.adjustments import TO_FILL, Adjustments
from prognofuse.cohort.reading.predictors import Placement
from prognofuse.errors import InputError
from prognofuse.messages import Fix, Message, message
from prognofuse.tables.values.apply_rules import encode_column
from prognofuse.tables.values.cells import Cells
from prognofuse.tables.values.numeric.numbers import Reading, plain_numbers, without_codes
from prognofuse.tables.values.numeric.percentages import are_shares
from prognofuse.tables.values.rules import ColumnRule
from prognofuse.tables.values.text import clean, level_key


class ReadColumn(NamedTuple):
    """`written` has the text of each cell that was not read as it stands, if there is any."""

    values: NDArray[np.float64]
    unseen: list[str]
    written: Texts | None


def read_column(
    key: str, placement: Placement, header: str, rule: ColumnRule, adjustments: Adjustments
) -> ReadColumn:
    """One column, by the rule of another cohort."""
    cells = adjustments.recoded(key, placement.cells(header))
    encoded, unseen = read_cells(key, cells, rule, adjustments)
    _require_same_scale(key, cells, rule, encoded, key in adjustments.kept)
    written = None
    if odd := odd_cells(cells, rule, unseen):
        codes = placement.spread(cells.distinct.codes.astype(np.float64))
        written = np.array([*odd, ""])[np.nan_to_num(codes, nan=-1).astype(int)]
    return ReadColumn(placement.spread(encoded), unseen, written)


def read_cells(
    key: str, cells: Cells, rule: ColumnRule, adjustments: Adjustments
) -> tuple[NDArray[np.float64], list[str]]:
    """A recoded column's values in the model's unit, and the categories that it does not know."""
    conversion = adjustments.conversions.get(key)
    if conversion and not cells.is_numeric:  # Its cells may name their own unit.
        units = Counter(each.unit for each in Reading(cells, rule.missing).numbers.values())
        rule = rule.model_copy(
            update={"unit": max(filter(None, units), key=units.__getitem__, default="")}
        )
    try:
        values, unseen = encode_column(cells, rule)
    except InputError as error:
        raise InputError(
            [_offer_recoding(key, cells, rule, each) for each in error.messages]
        ) from None
    if conversion:
        values = without_codes(values * conversion.factor + conversion.offset, ())
    elif rule.kind == "number" and (codes := adjustments.codes_emptied(key, rule)):
        values = without_codes(values, codes)  # However they are spelt, as among plain numbers.
    return values, unseen


def odd_cells(cells: Cells, rule: ColumnRule, unseen: Sequence[str]) -> list[str]:
    """For each distinct cell, its text if it is unseen or `none` among numbers. [] if none is."""
    if rule.kind == "category":
        labels = {level_key(label): label for label in unseen}
        return [labels.get(key, "") for key in cells.keys] if unseen else []
    if plain_numbers(cells, ()) is not None or not (found := Reading(cells, rule.missing).nothings):
        return []
    return [clean(text) if i in found else "" for i, text in enumerate(cells.distinct.texts)]


def _offer_recoding(key: str, cells: Cells, rule: ColumnRule, problem: Message) -> Message:
    """Words where the model learnt numbers may be another coding, such as yes and no."""
    words = [clean(cells.distinct.texts[i]) for i in Reading(cells, rule.missing).words]
    if problem.code != "tables.strays":
        return problem
    about: dict[str, Any] = problem.values | {"column": key, "texts": words[:5]}
    if not words:  # Then the cells name another unit.
        fixes, example = [Fix("convert")], Fix("convert", [f"{key}={TO_FILL}"])
        return message("adjust.unit_in_cells", fix=fixes, example=example.as_flags(), **about)
    fixes = [Fix("recode"), Fix("missing", [f"{key}={word}" for word in words[:5]])]
    example = Fix("recode", [f"{key}:{words[0]}={TO_FILL}"])
    return message("adjust.words", fix=fixes, example=example.as_flags(), **about)


def _require_same_scale(
    key: str, cells: Cells, rule: ColumnRule, values: NDArray[np.float64], kept: bool
) -> None:
    """A spreadsheet shows 12% and stores 0.12, which a model that learnt 12 would misread."""
    if rule.kind == "number" and _holds_percentages(cells):
        Reading(cells, rule.missing).require_one_scale(rule)
    elif rule.unit == "%" and are_shares(values) and not kept:
        first = int(np.argmax(values > 0))
        place, share = cells.place(first), values[first]
        fixes = [Fix("convert", [f"{key}=100"]), Fix("keep", [key])]
        raise InputError(
            "cohort.other_scale", fix=fixes, place=place, share=share, percent=100 * share
        )


def _holds_percentages(cells: Cells) -> bool:
    if cells.is_numeric:
        return False
    return bool(pc.any(pc.match_substring_regex(cells.array.cast(pa.string()), "[%％]")).as_py())
