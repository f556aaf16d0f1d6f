"""`prognofuse predict`: risks for new patients, from a saved model."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from prognofuse.cli import options
from prognofuse.errors import InputError

_MARKS: dict[str, Literal[".", ","]] = {".": ".", ",": ","}


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.prognofuse file.")],
    files: options.Files,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The table of risks to write: .csv or .xlsx."),
    ] = None,
    id: options.Id = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
) -> None:
    """Write each new patient's risk, from a saved model."""
    if out is None:
        raise InputError("No file is named for the risks.\nAdd --out risks.csv")
    mark = _MARKS.get(decimal or "")
    if decimal and not mark:
        raise InputError(f'--decimal cannot be "{decimal}". Give "." or ",".')
    from prognofuse.cohort import read_new_patients
    from prognofuse.cohort.reading.sources import expand_files
    from prognofuse.predictor import load_model
    from prognofuse.scoring.predict import count_patients, describe_cautions, describe_target, score
    from prognofuse.scoring.risks_file import require_replaceable, write_risks

    fitted = load_model(model)
    require_replaceable(out, [model, *expand_files(files)])
    patients = read_new_patients(files, fitted.columns, id=id, encoding=encoding, decimal=mark)
    scores = score(fitted, patients)
    write_risks(scores, out)
    summary = f"Wrote the risks of {count_patients(len(scores.risks))} to {out}"
    typer.echo("\n\n".join([f"{summary}\n{describe_target(fitted)}", *describe_cautions(scores)]))


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command()(predict)
