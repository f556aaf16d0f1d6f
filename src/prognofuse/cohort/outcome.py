"""From the outcome's labels to classes, and which class is the event."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from prognofuse.cohort.events import NO, YES, evident_event
from prognofuse.cohort.reading.join import Ids
from prognofuse.errors import InputError
from prognofuse.tables.values.text import argument, level_key, natural_order, quoted

MAX_CLASSES = 20
_NINES = re.compile(r"-?9+")
LOST = ("lost", "lost to follow-up", "lost to follow up", "LTFU", "失访", "失訪")  # No outcome.


def define_classes(
    labels: Ids,
    column: str,
    positive: str | None,
    place: Callable[[int], str],
    *,
    timed: bool,
    caption: str = "",
    known: Sequence[str] | None = None,
) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """The classes, and each label's index (-1 if empty). `known` are a fitted model's classes."""
    counts = Counter(labels.tolist())
    del counts[""]
    same = _synonyms(counts)
    found = sorted(set(same.values()), key=natural_order)
    if known is None:
        _require_classes(found, counts, column, lambda label: place(labels.tolist().index(label)))
    keys = [level_key(label) for label in known or ()]

    if known and not positive and all(level_key(label) in keys for label in found):
        classes, index = tuple(known), {label: keys.index(level_key(label)) for label in found}
    elif len(found) == 2 and len(known or found) == 2:
        evident = evident_event(found, f"{column} {caption}", timed=timed)
        if known and evident_event(list(known)) != known[1]:
            evident = None  # The model's event was named by hand, so this one must be too.
        event = _event(found, same, column, positive, evident)
        index = {label: int(label == event) for label in found}
        classes = tuple(known or sorted(found, key=index.__getitem__))
    elif known:
        raise InputError(
            f'The outcome "{column}" holds {quoted(found) or "nothing"}, but the model predicts '
            f"{quoted(known)}.\nWrite the outcome as it was written for training."
        )
    elif timed or positive:
        option = "--time" if timed else "--positive"
        raise InputError(
            f'{option} needs an outcome with two values, but "{column}" has {len(found)}: '
            f"{quoted(found, 8)}.\nRecode it as event and no event, or leave out {option}."
        )
    else:
        classes, index = tuple(found), {label: i for i, label in enumerate(found)}
    codes = {label: index[same[label]] for label in counts} | {"": -1}
    return classes, np.array([codes[label] for label in labels.tolist()], dtype=np.intp)


def _synonyms(counts: Counter[str]) -> dict[str, str]:
    """Where one column says both `Y` and `yes`, the commoner stands for both."""
    if not all(level_key(label) in YES | NO for label in counts):
        return {label: label for label in counts}
    commonest: dict[bool, str] = {}
    ranked = sorted(counts, key=lambda label: (-counts[label], label))
    return {label: commonest.setdefault(level_key(label) in YES, label) for label in ranked}


def _require_classes(
    found: list[str], counts: Counter[str], column: str, place: Callable[[str], str]
) -> None:
    if len(found) < 2:
        state = f"is {quoted(found)} for every patient" if found else "is empty"
        raise InputError(
            f'The outcome "{column}" {state}, so there is nothing to predict.\n'
            "A study needs patients with each outcome. An empty cell counts as not known: where "
            'it means "no event", write 0.'
        )
    if len(found) > MAX_CLASSES:
        raise InputError(
            f'The outcome "{column}" has {len(found):,} different values; the limit is '
            f"{MAX_CLASSES} classes.\nGroup a measurement into classes first. For a survival time, "
            f"give the status as --outcome, with --time {argument(column)} --horizon T."
        )
    if len(found) == 3 and (codes := [label for label in found if _NINES.fullmatch(label)]):
        raise InputError(
            f'{place(codes[0])}: the outcome {codes[0]} looks like a code for "not known".\n'
            f"If it is, add --missing {argument(f'{column}={codes[0]}')}. If it is a class, give "
            "it a name."
        )
    lone = [label for label in found if counts[label] == 1]
    if lone and len(found) > 2:
        raise InputError(
            f"{place(lone[0])}: only this patient has the outcome {quoted(lone[:1])}. The others "
            f"are {quoted(label for label in found if label != lone[0])}.\n"
            "Correct or empty the cell, or merge it with another class."
        )


def _event(
    pair: list[str], same: dict[str, str], column: str, positive: str | None, evident: str | None
) -> str:
    if positive is not None:
        for label in same:
            if level_key(label) == level_key(positive):
                return same[label]
        raise InputError(
            f'No patient has the outcome {quoted([positive])} (--positive): "{column}" holds '
            f"{quoted(pair)}.\nName one of these."
        )
    if evident is None:
        choices = " or ".join(f"--positive {argument(label)}" for label in pair)
        raise InputError(
            f'The outcome "{column}" holds {quoted(pair)}, and it is not evident which is the '
            f"event.\nAdd {choices}."
        )
    return evident
