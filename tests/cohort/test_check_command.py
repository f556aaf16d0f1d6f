"""`prognofuse check`, and the pages that describe it."""

import json

import pytest

from prognofuse.cohort.findings import FINDINGS
from prognofuse.messages.catalogue import all_entries
from tests.cohort.patients import patients, save
from tests.cohort.test_outcome import TIMED
from tests.support import ROOT, run_command, run_doc_examples

CLEAN = patients()


@pytest.fixture
def check(tmp_path):
    return lambda frame, *options: run_command("check", save(tmp_path / "t.csv", frame), *options)


def test_it_states_the_event_and_shows_markup_as_text(check):
    frame = CLEAN.rename(columns={"age": "[red]age[/x]", "sex": "\x1b[2J:smile:"})
    status, printed, _ = check(frame, "--outcome", "outcome")
    assert status == 0
    for expected in ('The event is outcome = "1".', '"1": 20 (33.3%)', "[red]age[/x]", ":smile:"):
        assert expected in printed
    assert "\x1b[2J" not in printed


def test_json_says_that_a_sound_study_may_run(check):
    status, printed, _ = check(CLEAN, "--outcome", "outcome", "--json")
    assert (status, json.loads(printed)["sound"]) == (0, True)


def test_json_describes_the_cohort(check):
    options = "--outcome", "outcome", "--time", "months", "--horizon", "24", "--json"
    status, printed, _ = check(TIMED, *options)
    summary = json.loads(printed)
    assert (status, summary["sound"], summary["flow"]["included"]) == (2, False, 5)
    assert [problem["code"] for problem in summary["problems"]] == ["split.too_few_patients"]
    assert summary["outcome"]["counts"] == {"0": 3, "1": 2}
    # Six are at risk at the event in month 5, and four at the event in month 24.
    assert summary["outcome"]["kaplan_meier_rate"] == pytest.approx(1 - 5 / 6 * 3 / 4)
    assert summary["views"]["t"][1]["counts"] == {"x": 4, "y": 1}


def test_a_stop_and_bad_input_exit_2_and_are_still_json(check):
    status, printed, error = check(
        CLEAN.assign(x=CLEAN["outcome"]), "--outcome", "outcome", "--json"
    )
    assert (status, json.loads(printed)["findings"][0]["code"]) == (2, "predicts_outcome")
    assert "Add --exclude x." in error
    status, printed, error = check(CLEAN, "--outcome", "death", "--json")
    assert (status, json.loads(printed)["error"]) == (2, error.strip())


def test_every_code_is_documented():
    page = (ROOT / "docs" / "checks.md").read_text(encoding="utf-8")
    topics = ("excluded.", "left_out.reason.")
    reasons = [key.rpartition(".")[2] for key, _ in all_entries() if key.startswith(topics)]
    assert [code for code in [*FINDINGS, *reasons] if f"`{code}`" not in page] == []


def test_the_layout_example_runs(tmp_path):
    page = (ROOT / "docs" / "data.md").read_text(encoding="utf-8")
    for block in page.split("```csv title=")[1:]:
        name, _, text = block.partition("```")[0].partition("\n")
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert 'The event is recurrence = "yes" by months = 24.' in run_doc_examples(
        "docs/data.md", tmp_path
    )
