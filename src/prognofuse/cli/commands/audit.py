"""`prognofuse audit`: how much common shortcuts would inflate the score."""

from typing import Annotated

import typer

from prognofuse.cli import options
from prognofuse.cli.commands.run import NO_FOLDER, telling_how_it_ended
from prognofuse.cli.options import DataOptions, StudyOptions, with_option_groups
from prognofuse.errors import InputError

PANEL = options.VALIDATION


def register(app: typer.Typer) -> None:
    app.command()(audit)


@with_option_groups
def audit(
    files: options.Files,
    data: DataOptions,
    models: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", rich_help_panel=PANEL, help="The recipe to audit. Default: auto."
        ),
    ] = None,
    folds: options.Folds = None,
    repeats: Annotated[
        int | None,
        typer.Option(
            metavar="N", rich_help_panel=PANEL, help="Repeats of cross-validation. Default: 1."
        ),
    ] = None,
    holdout: options.Holdout = None,
    shuffles: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=1,
            max=100,
            rich_help_panel=PANEL,
            help="How often to repeat everything with shuffled outcomes.",
        ),
    ] = 3,
    seed: options.Seed = None,
    out: options.Out = None,
    language: options.Language = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Measure how much common invalid shortcuts would inflate the AUC on your data."""
    from prognofuse.study.audit.trials import audit_into, describe_audit
    from prognofuse.study.prepare import prepare
    from prognofuse.study.running.execute import Workers
    from prognofuse.study.settings import gather_settings
    from prognofuse.study.wording import describe_data

    workers = Workers(jobs, scheduler)
    study = StudyOptions(models, False, folds, repeats, holdout, None, seed, language)
    settings = gather_settings(files, data.given() | study.given())
    if out is None:
        raise InputError(NO_FOLDER.replace("--out study", "--out audit"))
    if models and len(settings.models) > 1:
        print(f"An audit takes one recipe, so it uses the first: {settings.models[0]}.")
    changes = {
        "models": settings.models[:1],
        "repeats": repeats or (None if settings.holdout or settings.split else 1),
    }
    prepared = prepare(settings.model_copy(update=changes))
    print(describe_data(prepared), end="\n\n", flush=True)
    with telling_how_it_ended():
        found = audit_into(out, prepared, shuffles, workers)
    print(describe_audit(found), end="\n\n")
    print(f"{'Report':<12}{out / 'report.html'}")
