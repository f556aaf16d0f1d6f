"""`prognofuse predict`: risks for new patients, from a saved model."""

from pathlib import Path
from typing import Annotated, Any

from prognofuse.cli.options import Files, ModelFile, option, with_settings
from prognofuse.cli.terminal import terminal
from prognofuse.errors import InputError
from prognofuse.messages import Fix, flag, message
from prognofuse.settings import CohortSpec


@with_settings(["id", "encoding", "decimal"])
def predict(
    model: ModelFile,
    files: Files,
    given: dict[str, Any],
    out: Annotated[Path | None, option("--out", "FILE")] = None,
) -> None:
    if out is None:
        raise InputError("predict.no_out", fix=Fix("out", "risks.csv"))
    reading = CohortSpec.parse({"outcome": "", **given}, flag)

    from prognofuse.cohort import read_new_patients
    from prognofuse.cohort.reading.sources import expand_files
    from prognofuse.predictor import load_model
    from prognofuse.scoring.predict import describe_cautions, describe_target, score
    from prognofuse.scoring.risks_file import require_replaceable, write_risks

    fitted = load_model(model)
    require_replaceable(out, [model, *expand_files(files)])
    patients = read_new_patients(
        files, fitted.columns, id=reading.id, encoding=reading.encoding, decimal=reading.decimal
    )
    scores = score(fitted, patients)
    write_risks(scores, out)
    terminal.tell(message("predict.wrote", n=len(scores.risks), path=out), describe_target(fitted))
    for caution in describe_cautions(scores):
        terminal.tell("", caution)
