"""`prognofuse audit`: how much common shortcuts would inflate the score."""

from dataclasses import replace
from typing import Annotated, Any

from prognofuse.cli.commands.run import gather_settings, telling_how_it_ended
from prognofuse.cli.options import Files, Jobs, Out, Scheduler, option, with_settings
from prognofuse.errors import InputError
from prognofuse.messages import Fix
from prognofuse.settings import options


@with_settings(name for name in options() if name not in ("compare", "subgroups"))
def audit(
    files: Files,
    given: dict[str, Any],
    shuffles: Annotated[int, option("--shuffles", "N", "validation", min=1, max=100)] = 3,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    from prognofuse.study.audit.trials import audit_into, describe_audit
    from prognofuse.study.prepare import prepare
    from prognofuse.study.running.execute import Workers
    from prognofuse.study.wording import describe_data

    workers = Workers(jobs, scheduler)
    settings = gather_settings(files, given)
    if out is None:
        raise InputError("settings.no_out", setting="out", fix=Fix("out", "audit"))
    if "models" in given and len(settings.models) > 1:
        print(f"An audit takes one recipe, so it uses the first: {settings.models[0]}.")
    changes: dict[str, Any] = {
        "models": settings.models[:1],
        "repeats": settings.repeats
        if "repeats" in given or settings.holdout or settings.split
        else 1,
    }
    prepared = prepare(replace(settings, **changes))
    print(describe_data(prepared), end="\n\n", flush=True)
    with telling_how_it_ended():
        found = audit_into(out, prepared, shuffles, workers)
    print(describe_audit(found), end="\n\n")
    print(f"{'Report':<12}{out / 'report.html'}")
