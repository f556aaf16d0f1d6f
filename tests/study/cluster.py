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
def dask_cluster():
    """Yield the scheduler's `address` and process, and the `workers`' processes."""
    from distributed import Client

    processes = []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            environment = os.environ | {
                "PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path]),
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
            workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
            with Client(address, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers)
        finally:
            for process in processes:
                process.kill()
                process.wait()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
