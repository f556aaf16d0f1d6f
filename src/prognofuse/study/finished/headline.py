"""A finished study in one line, read quickly: no scientific library is loaded."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import AliasPath, BaseModel, Field

from prognofuse.messages import Message, message
from prognofuse.messages.recipes import recipe_words
from prognofuse.study.running.folder import RESULTS


class _Estimate(BaseModel):
    estimate: float | None = None
    low: float | None = None
    high: float | None = None


def _at(*keys: str, **default: Any) -> Any:
    return Field(validation_alias=AliasPath(*keys), **default)


class Headline(BaseModel):
    """Those fields of results.json that every format has kept in their places."""

    primary: str
    models: dict[str, dict[str, _Estimate]]
    outcome: str = _at("cohort", "outcome")
    kind: str = _at("cohort", "target", "kind", default="")
    n_patients: int = _at("cohort", "n_patients")
    n_groups: int | None = _at("cohort", "n_groups", default=None)
    class_counts: list[int] = _at("cohort", "class_counts")
    scheme: str = _at("design", "scheme")
    folds: int = _at("design", "folds")

    @property
    def metric(self) -> str:
        return "c_index" if "c_index" in self.models[self.primary] else "auc"

    @property
    def score(self) -> _Estimate:
        """The primary model's, in the main validation."""
        return self.models[self.primary][self.metric]

    @property
    def model(self) -> Message:
        title = recipe_words(self.primary, self.kind, "title")
        return title or message("layout.text", text=self.primary)

    @property
    def validation(self) -> Message:
        return message(f"scheme.{self.scheme}", folds=self.folds)


def headline(results: Path) -> Headline | None:
    """Of a results folder. None if it has no results, or damaged ones."""
    try:
        status = (path := results / RESULTS).stat()
        return _read(path, status.st_mtime_ns, status.st_size)
    except (OSError, ValueError, KeyError):
        return None


@lru_cache(maxsize=1024)
def _read(path: Path, *version: int) -> Headline:
    found = Headline.model_validate_json(path.read_text(encoding="utf-8-sig"))
    if found.metric not in found.models[found.primary]:
        raise KeyError(found.metric)
    return found
