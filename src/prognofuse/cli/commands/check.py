"""`prognofuse check`: show how the files were understood, and refuse whatever `run` would."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from prognofuse.cli.commands.run import gather_request
from prognofuse.cli.options import Files, Jobs, Out, Scheduler, option, with_settings
from prognofuse.cli.terminal import terminal
from prognofuse.errors import InputError, noting, refuse_any
from prognofuse.messages import Fix, Language, Message, message
from prognofuse.process import loading_libraries
from prognofuse.settings import options

if TYPE_CHECKING:
    from prognofuse.study.review import Review
    from prognofuse.study.running.duration import Duration

FORMAT_VERSION = 1  # Of the JSON.


@with_settings(options())
def check(
    files: Files,
    given: dict[str, Any],
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Annotated[bool, option("--json")] = False,
    every: Annotated[bool, option("--all")] = False,
    draft_labels: Annotated[Path | None, option("--draft-labels", "FILE", "predictors")] = None,
) -> None:
    with loading_libraries():
        from prognofuse.cli.overview import Overview
        from prognofuse.study.inspect import inspect
        from prognofuse.study.review import Review, review
        from prognofuse.study.running.duration import estimate_duration
        from prognofuse.study.settings_file import default_folder

    try:
        found = review(gather_request(files, given, jobs, scheduler), out or default_folder(files))
    except InputError as error:
        found = Review(error.messages)
    drafted = _draft_labels(found, draft_labels) if draft_labels else None
    # Nothing is known of a cluster's cores.
    duration = estimate_duration(found.plan, jobs) if found.plan and not scheduler else None
    if as_json:
        # Escaped to ASCII, which any terminal or pipe carries.
        print(json.dumps(_as_json(found, Language(terminal.asked or "en"), duration), indent=2))
    elif found.cohort is not None:
        Overview(terminal.say, every).show_review(found, duration)
    elif found.tables and any(said.code == "invalid.required" for said in found.problems):
        # Without an outcome there is no cohort, but the columns show what could be named.
        Overview(terminal.say, every).show_inventory(inspect(found.tables))
    if drafted and not as_json:
        terminal.tell("", drafted)
    refuse_any(found.problems)


def _draft_labels(found: "Review", path: Path) -> Message | None:
    """What to tell if the draft was written. If it cannot be, that adds to the problems."""
    from prognofuse.labels.draft import write_draft

    with noting(found.problems):
        if found.labelling:
            write_draft(path, found.labelling.subjects(), found.labelling.names(), terminal.say)
            return message("names.drafted", fix=Fix("labels", path), path=path)
    return None


def _as_json(found: "Review", say: Language, duration: "Duration | None") -> dict[str, Any]:
    content: dict[str, Any] = {"format_version": FORMAT_VERSION, "sound": not found.problems}
    content["problems"] = [
        {
            "code": said.code,
            "message": say.render(said),
            "places": [place._asdict() for place in said.places],
            "fixes": [fix.as_json() for fix in said.fixes],
        }
        for said in found.problems
    ]
    if found.cohort is None:
        return content | {"error": InputError(found.problems).render(say)}
    content |= found.overview()
    content["findings"] = [each.as_json(say.code) for each in found.findings]
    content["n_fits"] = found.plan and len(found.plan.fits)
    return content | {"likely_seconds": duration and duration.span}
