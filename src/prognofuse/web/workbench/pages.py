"""Jinja's environments: one for each language, in which macros too can word and link."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment

from prognofuse.extract import checking
from prognofuse.files import MAX_BYTES
from prognofuse.messages import message
from prognofuse.templates import templates_in
from prognofuse.web.shared import look
from prognofuse.web.workbench import screens
from prognofuse.web.workbench.undoing import undoable_changes
from prognofuse.web.workbench.wording import OnScreen, setting_name
from prognofuse.web.workbench.workspace import Workspace

STEPS = ("data", "problems", "plan", "run", "results")


class Pages:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._environment = cache(self._make_environment)

    def render(self, template: str, language: str, values: Mapping[str, Any]) -> str:
        if study := values.get("study"):
            state = study.state  # Asked once, so that the whole page tells the same.
            values = {"state": state, "locked": study.is_locked_in(state), **values}
        return self._environment(language).get_template(template).render(values)

    def _make_environment(self, language: str) -> Environment:
        own = Path(__file__).parent / "templates"
        environment = templates_in(own, look.TEMPLATES, screens.HOME, checking.TEMPLATES)
        environment.globals |= {
            "say": OnScreen(language),
            "message": message,
            "setting_name": setting_name,
            "undoable_changes": undoable_changes,
            "url": self._workspace.url,
            "workspace": self._workspace,
            "has_style": screens.has_style,
            "steps": STEPS,
            "most_bytes": MAX_BYTES,
            "state": None,
            "locked": False,
        }
        environment.globals["ui"] = environment.get_template("components.html").module
        environment.globals["bench"] = environment.get_template("bench.html").module
        return environment
