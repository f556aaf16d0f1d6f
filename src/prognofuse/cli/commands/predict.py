"""`prognofuse predict`: risks for new patients, from a saved model."""

from pathlib import Path
from typing import Annotated, Any

from prognofuse.cli.options import (
    Convert,
    Files,
    ModelFile,
    OneBatch,
    Recode,
    option,
    with_settings,
)
from prognofuse.cli.terminal import terminal
from prognofuse.errors import InputError
from prognofuse.messages import Fix, flag, message
from prognofuse.settings import PREDICT_SETTINGS, CohortSpec


@with_settings(PREDICT_SETTINGS)
def predict(
    model: ModelFile,
    files: Files,
    given: dict[str, Any],
    convert: Convert = None,
    recode: Recode = None,
    one_batch: OneBatch = None,
    out: Annotated[Path | None, option("--out", "FILE")] = None,
) -> None:
    if out is None:
        raise InputError("predict.no_out", fix=Fix("out", "risks.csv"))
    spec = CohortSpec.parse({"outcome": "", "time": "", **given}, flag)

    from threadpoolctl import threadpool_limits

    from prognofuse.cohort.reading.sources import expand_files
    from prognofuse.predictor import load_model
    from prognofuse.results.model_card import read_card
    from prognofuse.scoring.predict import score_files, with_horizons
    from prognofuse.scoring.risks_file import require_replaceable, write_risks
    from prognofuse.scoring.summary import describe_cautions, describe_target

    saved = load_model(model)
    card, fitted = read_card(saved, model), with_horizons(saved, spec.horizon or ())
    earlier = require_replaceable(out, [model, *expand_files(files)])
    with threadpool_limits(1, "blas"):  # Runs of patients are scored side by side instead.
        scores = score_files(fitted, card, files, spec, convert or (), recode or (), one_batch)
    table = write_risks(scores, out, earlier, terminal.say)
    wrote = message("predict.wrote", n=scores.scored.sum(), path=out)
    terminal.tell(wrote, *describe_target(fitted, card))
    if n_cautioned := int((table["caution"] != "").sum()):
        terminal.tell(message("predict.cautioned", n=n_cautioned))
    for caution in describe_cautions(scores):
        terminal.tell("", caution)
