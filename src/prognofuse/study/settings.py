"""Everything that decides a study's results, and its form on disk: study.toml."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import tomli_w
from pydantic import Field, field_validator, model_validator

from prognofuse.cohort import CohortSpec
from prognofuse.errors import InputError
from prognofuse.recipes import RECIPES
from prognofuse.study.problems import suggest, validated
from prognofuse.study.running.folder import WORK
from prognofuse.tables.values.text import normalise

FORMAT_VERSION = 1
FILE_NAME = "study.toml"

DEFAULT_FOLDS = 5
MAX_DEFAULT_REPEATS = 5
MAX_REPEATS = 100
ENOUGH_PREDICTIONS = 10_000  # Beyond this many, another repeat hardly moves an estimate.

# The three ways to split patients. Settings from two of them cannot be combined.
_DESIGNS = (("folds", "repeats"), ("holdout",), ("split",))
_ROLES = ("outcome", "time", "id", "group", "site", "split")
_HEADER = """\
# The settings of a Prognofuse study. To repeat it:  prognofuse run study.toml
# To try other settings, edit a copy and run that.
# Tables are sought from this file's folder, and then from the folder it was written in.

"""


class Settings(CohortSpec):
    """How the cohort is read, and which models are fitted, validated and reported."""

    models: list[str] = ["auto", "logistic"]  # noqa: RUF012 (pydantic copies defaults)
    compare: bool = False
    folds: int | None = Field(None, ge=2, le=100)
    repeats: int | None = Field(None, ge=1, le=MAX_REPEATS)
    holdout: float | None = None
    subgroups: list[str] = Field(default_factory=list)
    seed: int = Field(0, ge=0, lt=2**31)
    language: Literal["en", "zh"] = "en"
    parameters: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @field_validator("files", "models", "exclude", "keep", "missing", "subgroups", mode="before")
    @classmethod
    def _one_as_a_list(cls, value: object) -> object:
        return _listed(value)

    @field_validator("views", mode="before")
    @classmethod
    def _patterns_as_lists(cls, views: object) -> object:
        return {k: _listed(v) for k, v in views.items()} if isinstance(views, dict) else views

    @field_validator("models")
    @classmethod
    def _known_models(cls, names: list[str]) -> list[str]:
        names = re.findall(r"[^\s,，、;；]+", ",".join(names))
        if not names:
            raise ValueError(f"No model is named. Choose from: {', '.join(RECIPES)}.")
        return list(dict.fromkeys(map(_recipe_name, names)))

    @field_validator("parameters")
    @classmethod
    def _known_tables(cls, tables: dict[str, Any]) -> dict[str, Any]:
        return {_recipe_name(name): table for name, table in tables.items()}

    @field_validator("holdout")
    @classmethod
    def _a_share(cls, share: float | None) -> float | None:
        if share is not None and not 0 < share < 1:
            raise ValueError(
                f"--holdout is the share of patients to test on, so it cannot be {share:g}.\n"
                "Give a number between 0 and 1, such as 0.3 for 30%."
            )
        return share

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        named = [[key for key in keys if getattr(self, key) is not None] for keys in _DESIGNS]
        flags = [f"--{keys[0]}" for keys in named if keys]
        if len(flags) > 1:
            raise ValueError(
                f"{flags[0]} and {flags[1]} ask for different ways to split the patients.\n"
                "Leave one of them out."
            )
        return self

    def for_cohort_of(self, n_rows: int) -> Self:
        """These settings, with the default numbers of folds and repeats filled in."""
        if self.holdout is not None or self.split is not None:
            return self
        repeats = min(MAX_DEFAULT_REPEATS, -(-ENOUGH_PREDICTIONS // n_rows))
        return self.model_copy(
            update={"folds": self.folds or DEFAULT_FOLDS, "repeats": self.repeats or repeats}
        )

    def without_files(self) -> dict[str, Any]:
        """The settings as plain values, apart from where the data lie."""
        return self.model_dump(mode="json", exclude={"files"}, exclude_none=True)

    def for_report(self) -> dict[str, Any]:
        """The settings with the files' names but not their folders, which may name people."""
        return {"files": [file.name for file in self.files], **self.without_files()}

    def to_toml(self, folder: Path) -> str:
        """The text of a study.toml that will lie in `folder`."""
        home = folder.resolve()
        content = {
            "format_version": FORMAT_VERSION,
            "written_in": home.as_posix(),
            "files": [_relative(Path(file), home) for file in self.files],
            **self.without_files(),
        }
        return _HEADER + tomli_w.dumps({key: v for key, v in content.items() if v != {}})


def read_settings(path: Path, changes: Mapping[str, Any] | None = None) -> Settings:
    """The settings in a study.toml, with any `changes` taking precedence."""
    content = _parse(path)
    version = content.pop("format_version", 1)
    if str(version) not in map(str, range(1, FORMAT_VERSION + 1)):
        raise InputError(
            f"{path} has format_version = {version!r}, but this Prognofuse reads up to "
            f"{FORMAT_VERSION}.\nUpdate Prognofuse."
        )
    homes = [path.resolve().parent, Path(str(content.pop("written_in", path.resolve().parent)))]
    if isinstance(files := _listed(content.get("files")), list):
        content["files"] = [_locate(str(file), homes) for file in files]

    return validated(Settings, _changed(content, changes or {}), source=str(path))


def gather_settings(
    paths: Sequence[Path], given: Mapping[str, Any], *, from_options: bool = True
) -> Settings:
    """The settings from tables and options. A study.toml among the paths supplies the rest."""
    tomls = [path for path in paths if _is_toml(path)]
    tables = [path for path in paths if not _is_toml(path)]
    given = {"files": tables, **given} if tables else given
    if not tomls:
        return validated(Settings, given, source="" if from_options else "these settings")
    if len(tomls) > 1:
        raise InputError(f"{tomls[0]} and {tomls[1]} both hold settings.\nGive only one of them.")
    settings = read_settings(tomls[0], given)
    if not settings.files:
        raise InputError(
            f"{tomls[0]} names no tables.\n"
            'Give them after it, or add a line such as: files = ["patients.xlsx"]'
        )
    return settings


def default_folder(paths: Sequence[Path]) -> Path | None:
    """Where a settings file's results go: its own results folder, or else a new one beside it."""
    path = next(filter(_is_toml, paths), None)
    if path is None:
        return None
    if path.name == FILE_NAME and (path.parent / WORK).is_dir():
        return path.parent
    return path.with_name(f"{path.stem}-results")


def _changed(stored: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A file's settings under options, none of which makes a column a predictor unasked."""
    merged = {**stored, **changes}
    if named := [keys for keys in _DESIGNS if changes.keys() & keys]:
        for key in (key for keys in _DESIGNS if keys not in named for key in keys):
            merged.pop(key, None)

    def entries(settings: Mapping[str, Any], key: str) -> list[Any]:
        value = _listed(settings.get(key) or [])
        return list(value) if isinstance(value, Iterable) else [value]

    for key, opposite in (("exclude", "keep"), ("keep", "exclude"), ("missing", "")):
        lifted = entries(changes, opposite)
        merged[key] = [each for each in entries(stored, key) if each not in lifted]
        merged[key] += [each for each in entries(changes, key) if each not in merged[key]]
    if all(isinstance(each.get("types"), Mapping) for each in (stored, changes)):
        merged["types"] = {**stored["types"], **changes["types"]}

    for role in _ROLES:
        old, new = stored.get(role), merged.get(role)
        # With other tables, another name is most likely that of the same column.
        if old and not (new and ("files" in changes or normalise(str(new)) == normalise(str(old)))):
            if old not in merged["exclude"] + merged["keep"]:
                merged["exclude"].append(old)
            if role == "outcome":
                merged["positive"] = changes.get("positive")
    return merged


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _recipe_name(name: str) -> str:
    if name.lower() not in RECIPES:
        raise ValueError(f'There is no recipe "{name}". {suggest(name, RECIPES)}')
    return name.lower()


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.\nCheck the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text.\nSave it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"Cannot read {path}: {error}.\nPut text, and names that are not plain English words, "
            'in straight quotes ("). Write paths with / between the folders.'
        ) from None


def _relative(file: Path, folder: Path) -> str:
    # Only the folder is resolved: a view is named after the file as given, even if it is a link.
    full = file.parent.resolve() / file.name
    if full.parts[:2] != folder.parts[:2]:  # Too far apart to be moved together.
        return full.as_posix()
    return Path(os.path.relpath(full, folder)).as_posix()


def _locate(file: str, homes: list[Path]) -> Path:
    """A table's path from the settings file or, if that was copied, from where it was written."""
    places = [Path(os.path.normpath(home / Path(file).expanduser())) for home in homes]
    return next((place for place in places if place.exists()), places[0])
