"""A job's own process."""

import logging
import os
import sys
import threading
import time
import traceback
from pathlib import Path

from filelock import FileLock

from prognofuse.errors import InputError, told_by
from prognofuse.messages import Message
from prognofuse.process import loading_libraries, on_one_stack, prepare_process
from prognofuse.web.workbench.jobs.record import CANCEL, JOBS, LOCK, ORDER, STATUS, Order
from prognofuse.web.workbench.jobs.work import Work, find_task

_SECONDS_FOR_LOCK = 10  # The last job's process may be ending, or a server looking.
_SECONDS_BETWEEN_LOOKS = 0.1


def perform(home: Path) -> None:
    """Do the job whose order lies in `home`, and record how it ended."""
    with FileLock(home / LOCK, timeout=_SECONDS_FOR_LOCK):
        order = Order.load(home / ORDER)
        if order is None or (home / STATUS).exists():  # Another process has taken it.
            return
        work = Work(home.parents[len(Path(JOBS).parts)], home)
        if (home / CANCEL).exists():
            return
        logged, log = _Logged(work), logging.getLogger("prognofuse")
        log.addHandler(logged)
        try:
            with loading_libraries():
                task = find_task(order.task)
            work.end(task(work, **order.arguments) or {}, [])
        except Exception as error:
            if not isinstance(error, InputError):
                traceback.print_exc()
            work.end({}, told_by(error))
        finally:
            log.removeHandler(logged)


class _Logged(logging.Handler):
    """Passes on the messages that lower layers log."""

    def __init__(self, work: Work) -> None:
        super().__init__()
        self.work = work

    def emit(self, record: logging.LogRecord) -> None:
        if isinstance(record.msg, Message):
            self.work.tell(record.msg)


def _end_when_cancelled(home: Path) -> None:
    """Work is stored so that a kill loses none, and workers end with this process."""
    while not ((home / CANCEL).exists() and (home / STATUS).exists()):
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(1)


if __name__ == "__main__":
    prepare_process()
    threading.Thread(target=_end_when_cancelled, args=[Path(sys.argv[1])], daemon=True).start()
    on_one_stack(lambda: perform(Path(sys.argv[1])))
