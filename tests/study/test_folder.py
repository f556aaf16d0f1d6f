"""A results folder loses nothing."""

from pathlib import Path

import pytest

from prognofuse import InputError
from prognofuse.study.running.folder import Job, claim_folder


def job(data):
    return Job("run", "software", "settings", data)


def publish(path, data, files):
    with claim_folder(path, job(data)) as folder, folder.publishing(job(data)) as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)


def refusal(data, files):
    with pytest.raises(InputError) as error:
        publish(Path("out"), data, files)
    return str(error.value).replace("\\", "/")


@pytest.fixture(autouse=True)
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path("out")


def test_other_files_are_left_alone(out):
    out.mkdir()
    (out / "thesis.docx").write_text("mine")
    assert refusal("a", {"report": "1"}) == (
        'The folder "out" already holds other files, such as "thesis.docx", and is left as it is.\n'
        "Choose a new folder with --out."
    )
    assert [path.name for path in out.iterdir()] == ["thesis.docx"]


def test_a_file_managers_own_files_do_not_count(out):
    out.mkdir()
    for name in (".DS_Store", "Thumbs.db", "desktop.ini"):
        (out / name).write_text("theirs")
    publish(out, "a", {"report": "1"})
    assert (out / "report").exists()
    assert (out / "Thumbs.db").read_text() == "theirs"


def test_other_results_are_left_alone_until_the_user_deletes_them(out):
    publish(out, "a", {"report": "1"})
    assert refusal("b", {"report": "2"}) == (
        'The folder "out" holds results from other data, and is left as it is.\n'
        "Choose a new folder with --out."
    )
    assert (out / "report").read_text() == "1"
    (out / "report").unlink()
    publish(out, "b", {"report": "2"})
    assert (out / "report").read_text() == "2"


def test_the_same_job_replaces_only_what_it_wrote(out):
    publish(out, "a", {"report": "1", "figures/old": "1", "figures/touched": "1"})
    (out / "figures/touched").write_text("mine")
    (out / "notes").write_text("mine")
    publish(out, "a", {"report": "2", "figures/new": "2"})
    files = [*out.glob("[!.]*/*"), out / "report", out / "notes"]
    assert {path.name: path.read_text() for path in files} == {
        "report": "2",
        "new": "2",
        "touched": "mine",
        "notes": "mine",
    }


def test_an_edited_manuscript_is_not_overwritten(out):
    publish(out, "a", {"manuscript.docx": "1", "report": "1"})
    (out / "manuscript.docx").write_text("a week of writing")
    assert refusal("a", {"manuscript.docx": "2", "report": "2"}) == (
        '"out/manuscript.docx" has been edited, or was not written by Prognofuse, so it will not '
        "be overwritten.\nRename or move that file, or choose a new folder with --out."
    )
    assert (out / "manuscript.docx").read_text() == "a week of writing"
    assert (out / "report").read_text() == "1"


def test_two_runs_cannot_write_one_folder(out):
    with claim_folder(out, job("a")):
        assert refusal("a", {"report": "1"}).startswith(
            'Another run is writing to the folder "out"'
        )
    publish(out, "a", {"report": "1"})
    assert (out / "report").exists()


def test_a_file_is_no_folder(out):
    out.write_text("mine")
    assert refusal("a", {}).startswith('Cannot write to the folder "out": it is a file.')
