"""Reading the user's own split: training and test sets, or fold numbers."""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

from prognofuse.errors import InputError
from prognofuse.settings import MAX_FOLDS

TRAINING = -1  # In place of a fold number: a row that is never tested.

_TRAIN = re.compile(r"train|training|development|derivation|discovery|训练|建模|开发")
_TEST = re.compile(
    r"test|testing|hold-?out|external|(external |internal )?(val|valid|validation|test)"
    r"|(外部|内部)?(测试|验证)"
)
_SET = re.compile(r"[ _-]*(set|cohort|group|data|集|组|队列)$")
_FOLD = re.compile(r"(?:fold|cv|第)?[ _]?(\d{1,9})(?:\.0*)?折?")


def read_split(labels: NDArray, column: str) -> NDArray[np.intp]:
    """Each row's fold number. With two sets, test rows are fold 0 and the others `TRAINING`."""
    distinct, label_of_row = np.unique(labels, return_inverse=True)
    words = [unicodedata.normalize("NFKC", label).strip().casefold() for label in distinct]
    if "" in words:
        empty = np.count_nonzero(label_of_row == words.index(""))
        raise InputError("split.empty", column=column, n=empty)

    numbers = [int(match[1]) for word in words if (match := _FOLD.fullmatch(word))]
    if len(numbers) == len(words) and 2 <= len(set(numbers)) <= MAX_FOLDS:
        return np.array(numbers, dtype=np.intp)[label_of_row]

    sets = [_SET.sub("", word) for word in words]
    trains = np.array([bool(_TRAIN.fullmatch(word)) for word in sets])
    tests = {word for word in sets if _TEST.fullmatch(word)}
    if len(tests) > 1:
        raise InputError("split.several_test_sets", column=column, labels=distinct)
    if not (tests and trains.any() and all(trains | np.isin(sets, list(tests)))):
        raise InputError("split.unreadable", column=column, labels=distinct, most=MAX_FOLDS)
    return np.where(trains, TRAINING, 0)[label_of_row]
