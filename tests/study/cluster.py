"""A real Dask scheduler and two workers, as separate processes on loopback."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.support import ROOT

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def dask_cluster(n_workers=2):
    """Yield the scheduler's `address` and process, the `workers`' processes, and `add_worker`.

    That takes a folder whose modules the new worker finds before any others.
    """
    from distributed import Client

    processes = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:

        def start(*arguments, first=ROOT):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            environment = os.environ | {
                "PYTHONPATH": os.pathsep.join([str(first), str(ROOT), *sys.path]),
                "DASK_TEMPORARY_DIRECTORY": folder,
                "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
            }
            processes.append(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
            return processes[-1]

        try:
            card = Path(folder, "scheduler.json")
            scheduler = start("scheduler", "--port", "0", "--scheduler-file", card)
            wait_for(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
            address = json.loads(card.read_text())["address"]

            def add_worker(first=ROOT):
                return start("worker", address, "--nthreads", "1", "--no-nanny", first=first)

            workers = [add_worker() for _ in range(n_workers)]
            with Client(address, set_as_default=False) as client:
                client.wait_for_workers(n_workers, timeout=120)
            yield SimpleNamespace(
                address=address, scheduler=scheduler, workers=workers, add_worker=add_worker
            )
        finally:
            for process in processes:
                process.kill()
                process.wait()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
