"""From the outcome's labels to classes, and which class is the event."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from prognofuse.errors import InputError
from prognofuse.measure.statistic import Codes
from prognofuse.messages import Fix
from prognofuse.outcomes.base import OutcomeColumns
from prognofuse.outcomes.event_words import evident_event, require_same_event
from prognofuse.tables.values.series import in_order
from prognofuse.tables.values.text import NO, YES, level_key

MAX_CLASSES = 20
_NINES = re.compile(r"-?9+")


def define_classes(
    columns: OutcomeColumns, positive: str | None, known: Sequence[str] | None
) -> tuple[tuple[str, ...], Codes]:
    """The classes, and each label's index (-1 if empty). `known` are a fitted model's classes."""
    labels, column = columns.labels.tolist(), columns.name
    counts = Counter(labels)
    del counts[""]
    same = _synonyms(counts)
    found = list(in_order(set(same.values()), column))
    if known is None:
        _require_classes(found, counts, columns)
    keys = [level_key(label) for label in known or ()]

    if known and not positive and all(level_key(label) in keys for label in found):
        classes, index = tuple(known), {label: keys.index(level_key(label)) for label in found}
    elif len(found) == 2 and len(known or found) == 2:
        evident = evident_event(found, f"{column} {columns.caption}")
        if known and evident_event(list(known)) != known[1]:
            evident = None  # The model's event was named by hand, so this one must be too.
        event = _event(found, same, column, positive, evident)
        if known and not positive:
            require_same_event(event, known[1], column)
        index = {label: int(label == event) for label in found}
        classes = tuple(known or sorted(found, key=index.__getitem__))
    elif not found:
        raise InputError("outcome.empty", column=column)
    elif known:
        raise InputError("outcome.other_classes", column=column, found=found, known=known)
    elif positive:
        raise InputError(
            "outcome.not_two_classes", setting="positive", column=column, n=len(found), found=found
        )
    else:
        classes, index = tuple(found), {label: i for i, label in enumerate(found)}
    codes = {label: index[same[label]] for label in counts} | {"": -1}
    return classes, np.array([codes[label] for label in labels], dtype=np.intp)


def _synonyms(counts: Counter[str]) -> dict[str, str]:
    """Where one column says both `Y` and `yes`, the commoner stands for both."""
    if not all(level_key(label) in YES | NO for label in counts):
        return {label: label for label in counts}
    commonest: dict[bool, str] = {}
    ranked = sorted(counts, key=lambda label: (-counts[label], label))
    return {label: commonest.setdefault(level_key(label) in YES, label) for label in ranked}


def _require_classes(found: list[str], counts: Counter[str], columns: OutcomeColumns) -> None:
    column = columns.name
    if len(found) == 1:
        raise InputError("outcome.constant", column=column, label=found[0])
    if len(found) > MAX_CLASSES:
        fix = Fix("time", column)
        raise InputError(
            "outcome.too_many_classes", fix=fix, column=column, n=len(found), most=MAX_CLASSES
        )
    labels = columns.labels.tolist()
    if len(found) == 3 and (code := next(filter(_NINES.fullmatch, found), None)):
        place, fix = columns.place(labels.index(code)), Fix("missing", [f"{column}={code}"])
        raise InputError("outcome.missing_code", place=place, fix=fix, label=code)
    if len(found) > 2 and (lone := next((each for each in found if counts[each] == 1), None)):
        place, others = columns.place(labels.index(lone)), [x for x in found if x != lone]
        raise InputError("outcome.lone_class", place=place, label=lone, others=others)


def _event(
    pair: list[str], same: dict[str, str], column: str, positive: str | None, evident: str | None
) -> str:
    choices = [Fix("positive", label) for label in pair]
    if positive is not None:
        for label in same:
            if level_key(label) == level_key(positive):
                return same[label]
        raise InputError(
            "outcome.no_such_event",
            setting="positive",
            fix=choices,
            label=positive,
            column=column,
            found=pair,
        )
    if evident is None:
        raise InputError("outcome.event_unclear", fix=choices, column=column, found=pair)
    return evident
