import json
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from prognofuse import __version__, load_model
from prognofuse.recipes.logistic import Logistic
from prognofuse.settings import Settings

RUN = shlex.split(
    "run patients.csv --outcome relapse --models logistic --folds 3 --repeats 1 --jobs 1"
)


def test_the_demo_writes_a_whole_study(prognofuse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, printed, _ = prognofuse("demo", "--models", "logistic", "--repeats", 1, "--jobs", 1)
    assert status == 0
    assert "Patients    198 patients\n" in printed
    assert 'the event is recurrence = "1", in 47' in printed
    assert "24 months (main), 12 months, 60 months" in printed
    assert "clinical (2), nuclei_mean (10), nuclei_spread (10), nuclei_worst (10)" in printed
    out = Path("prognofuse-demo")
    assert {path.name for path in out.glob("[!.]*")} == {
        *("report.html", "manuscript.docx", "supplement.docx", "tables.xlsx", "figures", "data"),
        *("labels.csv", "calculator.html"),
        *("results.json", "predictions.csv", "model.prognofuse", "study.toml"),
    }
    auc = json.loads((out / "results.json").read_bytes())["models"]["logistic"]["auc"]
    assert auc["low"] < auc["estimate"] < auc["high"]
    assert load_model(out / "model.prognofuse").target.horizons == (24, 12, 60)
    assert '"data/clinical.csv"' in (out / "study.toml").read_text()
    assert "CC BY 4.0" in (out / "data/README.md").read_text()


def test_study_toml_gives_the_same_predictions_from_anywhere(
    table, prognofuse, undrawn, monkeypatch
):
    assert prognofuse(*RUN, "--seed", 4, "--exclude", "volume", "--out", "first")[0] == 0
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert prognofuse("run", "../first/study.toml", "--out", "second", "--jobs", 1)[0] == 0
    first = Path("../first/predictions.csv").read_bytes()
    assert Path("second/predictions.csv").read_bytes() == first
    assert (
        prognofuse("run", "second/study.toml", "--seed", 5, "--out", "third", "--jobs", 1)[0] == 0
    )
    assert Path("third/predictions.csv").read_bytes() != first


def test_a_hand_written_file_gets_a_folder_and_keeps_its_comments(table, prognofuse, undrawn):
    text = (
        '# Mine\nfiles = ["patients.csv"]\noutcome = "relapse"\nmodels = "logistic"\nholdout = 0.3'
    )
    Path("plan.toml").write_text(text)
    assert prognofuse("run", "plan.toml", "--jobs", 1)[0] == 0
    assert len(pd.read_csv("plan-results/predictions.csv")) == 27
    saved = Path("plan-results/study.toml")
    saved.write_text("# A note\n" + saved.read_text())
    assert prognofuse("run", saved)[0] == 0
    assert saved.read_text().startswith("# A note")
    status, _, errors = prognofuse("run", saved, "--seed", 1)
    assert status == 2
    assert "holds results from other settings" in errors


def test_a_report_is_redrawn_without_refitting(table, prognofuse, undrawn, monkeypatch):
    prognofuse(*RUN, "--out", "study")
    table.unlink()
    monkeypatch.setattr(Logistic, "_fit", None)
    assert prognofuse("report", "study", "--language", "zh", "--out", "中文")[0] == 0
    assert Path("中文/report.html").read_text().startswith("zh")
    assert Path("study/report.html").read_text().startswith("en")
    assert prognofuse("report", "study", "--language", "zh")[0] == 0
    assert Path("study/report.html").read_text().startswith("zh")
    assert prognofuse("report", "nowhere")[0] == 2
    assert not Path("nowhere").exists()


def test_a_finished_study_is_kept_and_the_refusal_says_what_differs(
    table, prognofuse, undrawn, monkeypatch
):
    def cause(*words):
        status, _, errors = prognofuse(*words, "--out", "study")
        assert status == 2
        return errors.partition("holds results from ")[2].partition(",")[0]

    prognofuse(*RUN, "--out", "study")
    before = Path("study/results.json").read_bytes()
    assert cause("audit", *RUN[1:]) == "another command"
    pd.read_csv(table).iloc[1:].to_csv(table, index=False)
    assert cause(*RUN) == "other data"
    monkeypatch.setattr("prognofuse.study.plan.software_digest", lambda: "newer")
    assert cause(*RUN) == "another version of Prognofuse or its libraries"
    assert Path("study/results.json").read_bytes() == before


def test_renamed_results_do_not_replace_the_report_beside_them(table, prognofuse, undrawn):
    prognofuse(*RUN, "--out", "study")
    other = Path("study/other.json")
    other.write_bytes(Path("study/results.json").read_bytes())
    assert prognofuse("report", other, "--language", "en")[::2] == (
        2,
        f'"{other}" is not the results.json of a study\'s own folder.\n'
        "Add --out with a new folder for its report.\n",
    )
    assert Path("study/report.html").read_text().startswith("en")
    assert prognofuse("report", other, "--out", "other")[0] == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "--out is required. Add it with a new folder for the results, as in --out study"),
        ("--out o --jobs 0", "--jobs must be at least 1, not 0. Leave it out to use every core."),
        ("--out o --seed -1", "--seed cannot be -1: it should be at least 0."),
        ("--out o --view dose", '--view takes NAME=PATTERN, but got "dose".'),
        (
            "--out o --type a=text",
            "--type cannot be \"text\": it should be one of 'number', 'category'.",
        ),
        ("--out o --models logistic，rf", 'There is no recipe "rf". Choose from: auto, logistic,'),
        ("--out o --subgroup doze", 'There is no predictor "doze". Did you mean "dose"?'),
        ("--out patients.csv/o", "Cannot write to the folder"),
    ],
)
def test_bad_input_exits_2_with_a_message(words, message, table, prognofuse):
    status, _, errors = prognofuse(*RUN, *words.split())
    assert status == 2
    assert errors.startswith(message)
    assert not Path("o").exists()


def test_the_outcome_is_asked_for(table, prognofuse):
    status, _, errors = prognofuse("run", table, "--out", "o")
    assert (status, errors) == (2, "--outcome is required. Add it, with its value.\n")


def test_pairs_are_cut_where_the_name_ends():
    pairs = {"views": ["dose=D*", "dose＝V=5"], "types": ["sex (1=male)=Category"]}
    parsed = Settings.parse({"outcome": "y", **pairs})
    assert {"views": parsed.views, "types": parsed.types} == {
        "views": {"dose": ["D*", "V=5"]},
        "types": {"sex (1=male)": "category"},
    }


def test_version(prognofuse):
    assert prognofuse("--version") == (0, f"prognofuse {__version__}\n", "")


def test_help_loads_no_scientific_library():
    program = (
        "import sys; from prognofuse.cli.application import app;"
        "app(['--help'], standalone_mode=False);"
        "sys.exit(str({'numpy', 'pandas', 'pydantic'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert done.stderr.strip() == b"set()"


def test_check_loads_neither_numba_nor_scipy_stats_which_still_works_afterwards():
    program = (
        "import sys; from prognofuse.cli.application import app;"
        "from prognofuse.study.demo import TABLES;"
        "words = ['check', *map(str, TABLES), '--outcome', 'recurrence', '--exclude', 'months'];"
        "app(words, standalone_mode=False);"
        "loaded = bool({'numba', 'scipy.stats', 'numpy.testing'} & sys.modules.keys());"
        "import numpy; numpy.testing.assert_equal(1, 1);"
        "from sklearn.preprocessing import quantile_transform;"
        "scores = quantile_transform([[1], [2], [3]], n_quantiles=3, output_distribution='normal');"
        "sys.exit(f'{loaded} {scores[1, 0]}')"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert done.stderr.split() == [b"False", b"0.0"]
