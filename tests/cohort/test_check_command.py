"""`prognofuse check`, and the pages that describe it."""

import json

import pytest

from prognofuse.cohort.findings import FINDINGS
from prognofuse.messages.catalogue import all_entries
from tests.cohort.patients import patients, save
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


# Each month from 1 to 60, one patient dies, moves away or gets a transplant, in turn.
TIMED = CLEAN.assign(months=range(1, 61), outcome=["dead", "alive", "transplant"] * 20)
FOLLOWED = "--outcome", "outcome", "--time", "months", "--competing", "transplant"


def test_json_describes_follow_up(check):
    status, printed, _ = check(TIMED, *FOLLOWED, "--horizon", 24, "--horizon", 48, "--json")
    summary = json.loads(printed)
    assert (status, summary["flow"]["included"]) == (0, 60)
    outcome = summary["outcome"]
    assert [outcome[key] for key in ("n_events", "n_competing", "n_censored")] == [20, 20, 20]
    assert (outcome["horizons"], outcome["unit"]) == ([24, 48], "months")
    free, followed, risk, median = 1.0, 1.0, 0.0, None
    for month in range(1, 61):
        hazard = 1 / (61 - month)
        risk += free * hazard * (month % 3 == 1 and month <= 24)
        free *= 1 - hazard * (month % 3 != 2)
        followed *= 1 - hazard * (month % 3 == 2)
        median = median or (month if followed < 0.5 else None)
    assert outcome["by_horizon"]["24"] == {"events": 8, "at_risk": 36, "risk": pytest.approx(risk)}
    assert outcome["median_follow_up"] == median
    assert summary["views"]["t"][1]["counts"] == CLEAN["sex"].value_counts().to_dict()


def test_text_tells_of_follow_up_and_that_the_horizons_were_chosen(check):
    status, printed, _ = check(TIMED.assign(months=range(2, 122, 2)), *FOLLOWED)
    assert status == 0
    assert 'Events: 20 (33.3%)\n  Competing events, "transplant": 20 (33.3%)' in printed
    assert "Horizon 60 months: risk " in printed
    assert "[horizons_chosen] No horizon was named" in printed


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
    assert 'The event is recurrence = "yes".' in run_doc_examples("docs/data.md", tmp_path)
