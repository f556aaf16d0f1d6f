"""A whole extraction, from a manifest to its tables, for any front end."""

from dataclasses import dataclass, replace
from pathlib import Path

from prognofuse.extract.batch import Batch, Progress, TableJob, run_tables
from prognofuse.extract.checking.tables import Check, acquisition_table, page_for, write_check
from prognofuse.extract.outputs import Companion
from prognofuse.extract.radiomics.agreement import tables as agreement
from prognofuse.extract.radiomics.patient import PatientExtractor
from prognofuse.extract.radiomics.planning.request import RadiomicsRequest
from prognofuse.extract.radiomics.planning.tables import plan_tables
from prognofuse.messages import Language, LanguageCode, Message, message
from prognofuse.tables.provenance import ACQUISITION


@dataclass(frozen=True)
class RadiomicsRun:
    """What became of each table, notes on the run as a whole, and the page for checking it."""

    batches: list[Batch]
    notes: list[Message]
    check: Check | None

    @property
    def agreement(self) -> list[Message]:
        """What any further readings of each table showed."""
        told = (agreement.describe_readings(b.outputs.table, b.done) for b in self.batches)
        return [said for of_table in told for said in of_table]


def extract_radiomics(
    manifest: Path,
    out: Path,
    request: RadiomicsRequest | None = None,
    *,
    encoding: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    language: LanguageCode = "en",
    progress: Progress = lambda finished, total: None,
) -> RadiomicsRun:
    """Do what `extract radiomics` does. `progress` is told how many patients are finished.

    A bad request raises `InputError`. A patient who fails is in the `failures` of each table
    that lacks them.
    """
    plan = plan_tables(Path(manifest), Path(out), request or RadiomicsRequest(), encoding)
    tables = [replace(table, companions=_companions(table)) for table in plan.tables]
    page = page_for(Path(out))
    batches = run_tables(
        "radiomics",
        PatientExtractor,
        tables,
        jobs=jobs,
        scheduler=scheduler,
        language=language,
        progress=progress,
    )
    notes, done = list(plan.notes), [batch.done for batch in batches if batch.done]
    if done and plan.has_second_reader and not any(map(agreement.has_second_reader, done)):
        notes.append(message("readings.nobody"))
    return RadiomicsRun(batches, notes, write_check(page, batches, Language(language)))


def _companions(table: TableJob) -> tuple[Companion, ...]:
    """The files beside a table."""
    return (Companion(ACQUISITION, acquisition_table), *agreement.COMPANIONS)
