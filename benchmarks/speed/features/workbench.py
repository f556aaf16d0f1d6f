"""The workbench's pages and jobs, asked for over HTTP. `benchmarks.workbench` adds the browser."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.speed.features.inputs import STUDIES, Case, Inputs, Study
from benchmarks.speed.timing import Cost, cost_below
from prognofuse.web.workbench.jobs import BackgroundJob
from prognofuse.web.workbench.screens.images.folder import exports_in
from prognofuse.web.workbench.screens.results.reports import DRAWING, Report
from prognofuse.web.workbench.workspace import StudyFolder
from prognofuse.web.workbench.workspace.analyses import analyses_of
from tests.workbench.servers import Server, wait_until

_PATIENCE = 3600
_SWAPS = {"HX-Request": "true"}  # The page asks so for whatever takes time.


class Workbench:
    """A signed-in user of a new server."""

    def __init__(self, inputs: Inputs, server: Server, client: httpx.Client) -> None:
        self.inputs, self.server, self.client = inputs, server, client

    def get(self, address: str, **options: Any) -> None:
        self.client.get(address, **options).raise_for_status()

    def post(self, address: str, **data: Any) -> None:
        self.client.post(address, data=data).raise_for_status()

    def upload(self, address: str, path: Path) -> None:
        with path.open("rb") as file:
            self.client.post(address, files={"files": file}).raise_for_status()

    def wait_for(self, job: BackgroundJob) -> None:
        server = psutil.Process(self.server.process.pid)
        wait_until(lambda: job.status().state != "running" and not server.children(), _PATIENCE)
        assert job.status().state == "done", job.status()

    def draft(self, study: Study) -> StudyFolder:
        settings, folder = self.inputs.settings(study), self.server.workspace.create("Study")
        with Path(settings["files"][0]).open("rb") as file:
            folder.change(**settings | {"files": [folder.store("patients.csv", file)]})
        folder.note(jobs=1)
        return folder

    def run(self, folder: StudyFolder) -> None:
        self.post(folder.url("run"))
        self.wait_for(folder.job("run"))
        assert not Report(folder).results.failures

    @cached_property
    def finished(self) -> StudyFolder:
        self.run(folder := self.draft(STUDIES["classes"]))
        return folder


@contextmanager
def _started(inputs: Inputs) -> Iterator[Workbench]:
    """With its first Data screen, which waits for the libraries."""
    home = inputs.new_folder()
    server = Server(home / "studies", home)
    server.start()
    try:
        options = {"timeout": _PATIENCE, "follow_redirects": True, "trust_env": False}
        with httpx.Client(base_url=server.origin, **options) as client:
            bench = Workbench(inputs, server, client)
            bench.get(server.address)
            bench.get(server.workspace.create("Study").url("data"))
            yield bench
    finally:
        server.stop()


def _start(inputs: Inputs) -> Cost | None:
    if inputs.is_large:
        return None
    inputs.stop()
    return cost_below(lambda: inputs.running(_started))


def _upload(inputs: Inputs) -> Cost:
    bench = inputs.running(_started)
    folder, path = (
        bench.server.workspace.create("Study"),
        inputs.settings(STUDIES["classes"])["files"][0],
    )

    def use() -> None:
        bench.upload(folder.url("data", "files"), Path(path))
        bench.get(folder.url("data"))

    return cost_below(use)


def _check(inputs: Inputs) -> Cost:
    bench = inputs.running(_started)
    folder = bench.draft(STUDIES["classes"])
    screens = ("problems", "plan", "run")
    return cost_below(lambda: [bench.get(folder.url(each), headers=_SWAPS) for each in screens])


def _run(study: Study, inputs: Inputs) -> Cost:
    bench = inputs.running(_started)
    return cost_below(partial(bench.run, bench.draft(study)))


def _results(inputs: Inputs) -> Cost:
    bench = inputs.running(_started)
    folder, pages = bench.finished, ((), ("report",), ("calculator", ""))
    return cost_below(lambda: [bench.get(folder.url("results", *each)) for each in pages])


def _report(inputs: Inputs) -> Cost:
    bench = inputs.running(_started)
    bench.run(folder := bench.draft(STUDIES["classes"]))  # A report is drawn only once.

    def use() -> None:
        bench.post(folder.url("results", "language"), language="zh")
        bench.wait_for(folder.job(DRAWING))

    return cost_below(use)


def _analyse(kind: str, inputs: Inputs) -> Cost:
    bench = inputs.running(_started)
    folder = bench.finished
    for earlier in analyses_of(folder, kind):
        earlier.delete()

    def use() -> None:
        if kind == "audit":
            bench.post(folder.url("results", "audits"), shuffles=1)
        else:
            bench.upload(folder.url("results", "cohorts", kind), inputs.new_patients)
        (analysis,) = analyses_of(folder, kind)
        if kind == "patients":
            bench.get(analysis.url("risks.csv"))
            return
        if kind == "validation":
            bench.post(analysis.url("validate"))
        bench.wait_for(analysis.job("run"))
        bench.get(analysis.url("results"))

    return cost_below(use)


def _images(inputs: Inputs) -> Cost:
    """From a folder of DICOM files to the page for checking, with the settings that it proposes."""
    bench = inputs.running(_started)
    workspace, source = bench.server.workspace, inputs.export
    for earlier in exports_in(workspace):
        earlier.delete()

    def use() -> None:
        bench.post(workspace.url("images"), folder=str(source))
        (export,) = exports_in(workspace)
        bench.wait_for(export.scan)
        bench.post(export.url("choose"), series="T2", structures="gtv")
        bench.post(export.url("extract"))
        bench.wait_for(export.extraction)
        bench.get(export.url("check"))

    return cost_below(use)


WORKBENCH: dict[str, Case] = {
    "start": _start,
    "upload and Data screen": _upload,
    "check": _check,
    **{name: partial(_run, study) for name, study in STUDIES.items()},
    "results pages": _results,
    "report": _report,
    "audit": partial(_analyse, "audit"),
    "evaluate": partial(_analyse, "validation"),
    "predict": partial(_analyse, "patients"),
    "extract scan and radiomics": _images,
}
