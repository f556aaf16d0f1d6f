"""Finished work, kept so that a run can carry on after it is stopped. Nothing is pickled."""

import json
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from prognofuse.files import atomic_path
from prognofuse.messages import Message
from prognofuse.predictor import Model, load_model
from prognofuse.results.folds import FoldResult, FoldVariant

# What reading a missing, cut or altered file raises. Zip files carry checksums.
_UNREADABLE = (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.error, zlib.error)
_ARRAYS = ("test", "values", "reference", "probe")
_LABELS = TypeAdapter(dict[str, Message])


@dataclass(frozen=True)
class FinalFit:
    """A recipe fitted to a whole cohort, with its predictions for any test cohorts."""

    model: Model | None  # None if it is not to be saved or printed
    diagnostics: dict[str, Any]
    group_cut_offs: list[float] = field(default_factory=list)  # between the model's risk groups
    tests: dict[str, FoldResult] = field(default_factory=dict)  # by cohort
    apparent: FoldResult | None = None  # for its own training rows, if it is tested
    out_of_fold_scores: dict[str, list[float]] = field(default_factory=dict)


class Store:
    """Results by key. What cannot be read back counts as not done."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.used: set[str] = set()
        folder.mkdir(exist_ok=True)
        for trace in folder.parent.glob("failure-*.txt"):  # Those fits are tried again.
            trace.unlink()

    def save(self, key: str, result: FoldResult | FinalFit) -> None:
        self.used.add(key)
        if isinstance(result, FinalFit):
            self._save_final(key, result)
            return
        arrays: dict[str, Any] = {name: getattr(result, name) for name in _ARRAYS}
        notes = {name: value for name, value in vars(result).items() if name not in arrays}
        notes["comparisons"] = [vars(variant) | {"values": None} for variant in result.comparisons]
        notes["labels"] = _LABELS.dump_python(result.labels)
        arrays["variants"] = np.array([variant.values for variant in result.comparisons])
        arrays["notes"] = np.frombuffer(json.dumps(notes).encode(), dtype=np.uint8)
        with atomic_path(self.folder / f"{key}.npz") as scratch:
            np.savez(scratch, allow_pickle=False, **arrays)

    def _save_final(self, key: str, final: FinalFit) -> None:
        """The notes go last, so that a fit which has them is whole."""
        for number, result in enumerate([final.apparent, *final.tests.values()]):
            if result is not None:
                self.save(f"{key}.{number}", result)
        scores = final.out_of_fold_scores
        notes = json.dumps([final.diagnostics, final.group_cut_offs, list(final.tests), scores])
        if final.model is None:
            with atomic_path(self.folder / f"{key}.json") as scratch:
                scratch.write_text(notes, encoding="utf-8")
        else:
            noted = final.model.model_copy(update={"info": {"notes": notes}})
            noted.save(self.folder / f"{key}.prognofuse", compress=False)

    def _load_final(self, key: str, model: Model | None, notes: str | bytes) -> FinalFit | None:
        diagnostics, cut_offs, names, scores = json.loads(notes)
        final = FinalFit(model, diagnostics, cut_offs, out_of_fold_scores=scores)
        if not names:
            return final
        found: list[Any] = [self.load(f"{key}.{number}") for number in range(1 + len(names))]
        tests = dict(zip(names, found[1:], strict=True))
        return replace(final, tests=tests, apparent=found[0]) if all(found) else None

    def load(self, key: str) -> FoldResult | FinalFit | None:
        self.used.add(key)
        try:
            if (path := self.folder / f"{key}.prognofuse").exists():
                model = load_model(path)
                bare = model.model_copy(update={"info": {}})
                return self._load_final(key, bare, str(model.info["notes"]))
            if (path := self.folder / f"{key}.json").exists():
                return self._load_final(key, None, path.read_bytes())
            with (self.folder / f"{key}.npz").open("rb") as file:
                arrays = dict(np.load(file, allow_pickle=False))
            notes = json.loads(arrays.pop("notes").tobytes())
            variants = zip(notes.pop("comparisons"), arrays.pop("variants"), strict=True)
            comparisons = [FoldVariant(**cell | {"values": values}) for cell, values in variants]
            notes["labels"] = _LABELS.validate_python(notes["labels"])
            return FoldResult(**notes, **arrays, comparisons=comparisons)
        except _UNREADABLE:
            return None

    def save_trace(self, recipe: str, trace: str) -> None:
        """Keep a failure's traceback, for a bug report."""
        self.folder.with_name(f"failure-{recipe}.txt").write_text(trace, encoding="utf-8")

    def delete_unused(self) -> None:
        """Delete what this run never asked for: stale work, and files that a kill cut short."""
        for path in self.folder.iterdir():
            if path.stem not in self.used:
                path.unlink()
