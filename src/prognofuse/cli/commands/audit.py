"""`prognofuse audit`: how much common shortcuts would inflate the score."""

from typing import Annotated, Any

from prognofuse.cli.commands.run import gather_request, telling_how_it_ended
from prognofuse.cli.options import Files, Jobs, Out, Scheduler, option, with_settings
from prognofuse.cli.terminal import terminal
from prognofuse.errors import InputError
from prognofuse.messages import Fix, message
from prognofuse.process import loading_libraries
from prognofuse.settings import DEFAULT_SHUFFLES, MAX_SHUFFLES, Settings, options


@with_settings(name for name in options() if name not in ("compare", "subgroups", "against"))
def audit(
    files: Files,
    given: dict[str, Any],
    shuffles: Annotated[
        int, option("--shuffles", "N", "validation", min=1, max=MAX_SHUFFLES)
    ] = DEFAULT_SHUFFLES,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    with loading_libraries():
        from prognofuse.study.audit.summary import describe_audit
        from prognofuse.study.audit.trials import audit_into, plan_audit
        from prognofuse.study.display.progress import ProgressDisplay
        from prognofuse.study.display.summaries import describe_data, labelled
        from prognofuse.study.running.folder import REPORT

    request = gather_request(files, given, jobs, scheduler)
    settings, say = Settings.parse(request.values, request.name_of), terminal.say
    if out is None:
        raise InputError("settings.no_out", setting="out", fix=Fix("out", "audit"))
    if "models" in given and len(settings.models) > 1:
        terminal.tell(message("told.audit.one_recipe", recipe=settings.models[0]))
    plan = plan_audit(request, keep_repeats="repeats" in given)
    terminal.tell(describe_data(say, plan), "")
    with telling_how_it_ended(), ProgressDisplay(say) as display:
        found = audit_into(out, plan, shuffles, request.workers, display)
    terminal.tell(describe_audit(say, found), "", labelled(say, "report", out / REPORT))
