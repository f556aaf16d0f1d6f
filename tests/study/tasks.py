"""Tasks for worker processes. They import nothing heavy, so that workers start quickly."""

import os
import time

from prognofuse.errors import InputError

arrivals = []


def multiply(factor, task):
    if task == "die":
        os._exit(9)
    if task == "refuse":
        raise InputError("recipe.one_class")
    return factor * task if task != "divide" else 1 / 0


class Parcel:
    """Counts how often it is unpacked in a process."""

    def __reduce__(self):
        return _arrive, ()


def _arrive():
    arrivals.append(1)
    return Parcel()


def count_arrivals(parcel, task):
    time.sleep(0.05)
    return os.getpid(), len(arrivals)
