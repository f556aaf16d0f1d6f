import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from prognofuse import InputError, parallel
from prognofuse.parallel import run_tasks
from tests.study.cluster import dask_cluster, wait_for
from tests.study.studies import patients, quick, stored_fits
from tests.study.tasks import Parcel, count_arrivals, multiply


def test_a_cluster_from_start_to_loss(tmp_path, undrawn, monkeypatch):
    # One test, because a cluster takes seconds to start and this one is taken apart.
    with dask_cluster() as cluster:
        address = cluster.address
        seen = {r for _, r in run_tasks(count_arrivals, Parcel(), range(20), scheduler=address)}
        assert [arrivals for _, arrivals in seen] == [1, 1]  # Two workers; one copy each.

        mixed = dict(run_tasks(multiply, 2, [4, "refuse"], scheduler=address))
        assert (mixed[4], mixed["refuse"].messages[0].code) == (8, "recipe.one_class")

        with monkeypatch.context() as patch:
            patch.setattr(parallel, "__version__", "99")
            with pytest.raises(InputError, match="Install Prognofuse 99 on the scheduler"):
                list(run_tasks(multiply, 2, [4], scheduler=address))

        def lose_a_worker():
            wait_for(lambda: len(stored_fits(tmp_path)) >= 3)
            cluster.workers[0].kill()
            return len(stored_fits(tmp_path))

        with ThreadPoolExecutor() as pool:
            done_at_loss = pool.submit(lose_a_worker)
            study = quick(patients(), repeats=6, out=tmp_path, scheduler=address)
        assert done_at_loss.result() < 19
        assert study.predictions.equals(quick(patients(), repeats=6).predictions)

        results = run_tasks(count_arrivals, None, range(100), scheduler=address)
        next(results)
        cluster.scheduler.kill()
        monkeypatch.setattr(parallel, "CONNECT_SECONDS", 1)
        with pytest.raises(ConnectionError, match="Lost the Dask scheduler"):
            list(results)


def test_unfit_workers_are_refused_whenever_they_join(tmp_path):
    packages = {"old": '__version__ = "0.0.1"', "bare": "raise ModuleNotFoundError('no module')"}
    for name, source in packages.items():
        (tmp_path / name / "prognofuse").mkdir(parents=True)
        (tmp_path / name / "prognofuse" / "__init__.py").write_text(source)
    with dask_cluster(n_workers=1) as cluster:
        results = run_tasks(count_arrivals, None, range(2000), scheduler=cluster.address)
        next(results)
        late = cluster.add_worker(tmp_path / "old")
        with pytest.raises(InputError, match=r"one has Prognofuse 0\.0\.1"):
            list(results)

        for worker in (late, *cluster.workers):
            worker.kill()
        cluster.add_worker(tmp_path / "bare")
        with pytest.raises(InputError, match="cannot run this job: no module"):
            list(run_tasks(multiply, 2, [4], scheduler=cluster.address))


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(InputError, match=f'Cannot reach a Dask scheduler at "{address}"'):
            list(run_tasks(multiply, 2, [1], scheduler=address))
