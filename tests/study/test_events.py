"""A run tells a listener how it goes, and `status` tells anyone else."""

from pathlib import Path

import pytest

from prognofuse.recipes.auto import Auto
from prognofuse.study.events import Failed, Progress, Reached
from prognofuse.study.review import Request
from prognofuse.study.run import run
from prognofuse.study.running.execute import FitError, Workers
from prognofuse.study.status import status
from tests.chinese import english_in
from tests.study.studies import QUICK, patients

pytestmark = pytest.mark.usefixtures("undrawn")


def request(**changes):
    return Request(QUICK | changes, {"data": patients()}, Workers(1))


def progress(events):
    return [(e.done, e.total, e.reused) for e in events if isinstance(e, Progress)]


def test_a_run_reports_its_stages_and_fits_and_prints_nothing(tmp_path, capsys):
    events = []
    run(request(), tmp_path / "study", events.append)
    stages = [event.stage for event in events if isinstance(event, Reached)]
    assert stages == ["reviewing", "fitting", "measuring", "drawing", "done"]
    assert progress(events) == [(done, 4, 0) for done in range(5)]
    left = [event.seconds_left for event in events if isinstance(event, Progress)]
    assert (left[0], left[-1]) == (None, 0)
    assert min(left[1:-1]) > 0
    assert list(events[1].plan.validations) == ["cross_validation"]
    assert capsys.readouterr() == ("", "")


def test_a_failure_is_an_event_and_its_fits_are_no_longer_awaited(monkeypatch):
    monkeypatch.setattr(Auto, "_fit", lambda *_: 1 / 0)
    events = []
    run(request(models=["logistic", "auto"]), None, events.append)
    (failed,) = [event for event in events if isinstance(event, Failed)]
    assert failed.recipe == "auto"
    assert "division by zero" in str(failed.messages[0])
    assert progress(events)[-1] == (8, 8, 0)


def test_status_follows_a_run_that_is_stopped_and_carried_on(tmp_path):
    out, seen = tmp_path / "study", []

    def stop_halfway(event):
        if isinstance(event, Progress) and event.done == 2:
            seen.append(status(out))
            raise KeyboardInterrupt

    assert status(out).state == "absent"
    with pytest.raises(KeyboardInterrupt):
        run(request(), out, stop_halfway)
    for found, state in ((seen[0], "running"), (status(out), "stopped")):
        assert (found.state, found.stage, found.progress.done) == (state, "fitting", 2)

    events = []
    run(request(), out, events.append)
    assert progress(events) == [(2, 4, 2), (3, 4, 2), (4, 4, 2)]
    assert status(out).state == "done"


def test_status_tells_why_a_study_failed(tmp_path, monkeypatch):
    monkeypatch.setattr(Auto, "_fit", lambda *_: 1 / 0)
    with pytest.raises(FitError):
        run(request(models=["auto"]), tmp_path / "study")
    found = status(tmp_path / "study")
    assert (found.state, [each.recipe for each in found.failures]) == ("stopped", ["auto"])
    assert "division by zero" in str(found.cause[0])


def test_a_study_whose_results_were_deleted_is_not_done(tmp_path):
    run(request(), tmp_path / "study")
    (tmp_path / "study/results.json").unlink()
    assert status(tmp_path / "study").state == "stopped"


def test_a_folder_without_a_record_of_stages_is_judged_by_its_report(tmp_path):
    run(request(), tmp_path / "study")
    (tmp_path / "study/.prognofuse/status.json").write_text("{")
    assert status(tmp_path / "study").state == "done"
    (tmp_path / "study/report.html").unlink()
    assert status(tmp_path / "study").state == "stopped"


@pytest.mark.parametrize(
    ("system", "words", "terminal", "report"),
    [
        ("zh_CN.UTF-8", [], "zh", "en"),
        ("zh_CN.UTF-8", ["--language", "en"], "en", "en"),
        ("de_DE.UTF-8", [], "en", "en"),
        ("en_GB.UTF-8", ["--language=zh"], "zh", "zh"),
    ],
)
def test_the_terminal_follows_the_system_and_the_report_only_the_flag(
    table, prognofuse, monkeypatch, system, words, terminal, report
):
    monkeypatch.delenv("LANGUAGE")
    monkeypatch.setenv("LC_ALL", system)
    usual = ["--outcome", "relapse", "--models", "logistic", "--repeats", "1", "--jobs", "1"]
    status, printed, _ = prognofuse("run", table, *usual, "--out", "study", *words)
    assert (status, bool(english_in(printed))) == (0, terminal == "en")
    assert Path("study/report.html").read_text().startswith(report)
