"""Earlier formats of results.json, turned into today's."""

import json
from copy import deepcopy
from typing import Any

from prognofuse.messages import Message, label
from prognofuse.messages.catalogue import all_entries, find_entry
from prognofuse.outcomes.target import Target
from prognofuse.results.schema.tested.validation import BY_SITE, CROSS_VALIDATION, EXTERNAL, HOLDOUT

# Format 1 did not record what the data called their test set.
_NAMES = {"holdout": HOLDOUT, "user_split": "test", "external": EXTERNAL}
_DESCRIBED: dict[str, dict[str, Any]] = {
    "logistic": {"penalty": None},
    "iabc-del": {"colony": "improved", "ensemble": "stack"},
}
_FOUR = ["accuracy", "precision", "sensitivity", "f1"]
_PRESENTED: dict[str, dict[str, Any]] = {
    "h-mcf": {
        "measures": ["accuracy", "specificity", "sensitivity"],
        "roc": ["label.fusion_strategies"],
    },
    "mvmkl": {"measures": _FOUR, "roc": ["label.classifiers"]},
    "iabc-del": {"measures": _FOUR, "roc": ["label.classifiers", "label.views", "label.balancing"]},
    "etdtb-s": {"measures": _FOUR, "mean_and_sd": True},
    "pso-rf": {"measures": [*_FOUR, "specificity", "kappa"], "seconds": True},
}


def with_presentations(stored: dict[str, Any]) -> dict[str, Any]:
    """Files from before recipes declared their papers' measures still show those measures."""
    recipes = dict(stored.get("recipes", {}))
    for name in recipes.keys() & _PRESENTED.keys():
        if isinstance(recipes[name], dict):
            recipes[name] = {"presentation": _PRESENTED[name], **recipes[name]}
    return stored | {"recipes": recipes}


def from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 held one validation at its top level, and recipes' labels only in English."""
    new = deepcopy(stored)
    cohort, design, performance = new["cohort"], new["design"], new["performance"]
    cohort["target"] = Target.of_classes(cohort["classes"])
    everyone = {key: cohort[key] for key in ("n_patients", "class_counts", "n_groups", "n_sites")}
    tested = {"n_patients": design["n_tested"], "class_counts": design["tested_class_counts"]}
    unseen = {
        name: run for name, p in performance.items() if (run := p.pop("leave_site_out", None))
    }

    new["main"] = _NAMES.get(design["scheme"], CROSS_VALIDATION)
    new["validations"] = {
        new["main"]: {
            "design": design,
            "cohort": everyone if design["n_tested"] == cohort["n_patients"] else tested,
            "models": new["models"],
            "performance": performance,
            "subgroups": new.get("subgroups", []),
            "sites": {new["primary"]: new["sites"]} if new.get("sites") else {},
        }
    }
    if unseen:
        sizes = {"n_tested": cohort["n_patients"], "tested_class_counts": cohort["class_counts"]}
        unrecorded = {"folds": 0, "n_train": 0, "repeats": 1, "intervals": "cross_validation"}
        new["validations"][BY_SITE] = {
            "design": design | sizes | unrecorded | {"scheme": BY_SITE},
            "cohort": everyone,
            "models": {name: run["overall"] for name, run in unseen.items()},
            "sites": {name: run["sites"] for name, run in unseen.items()},
        }
    for name, info in new["recipes"].items():
        info["departures"] = departures_in_format_1(name, info.get("parameters", {}))
    if new.get("logistic"):
        new["logistic"]["recipe"] = "logistic"
    used = json.dumps([new.get("diagnostics"), new.get("comparisons")])
    new["labels"] = _labels([view["name"] for view in cohort["views"]], used)
    return new | {"format_version": 2}


def departures_in_format_1(recipe: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters that departed from a recipe's summary, which format 1 did not record."""
    described = _DESCRIBED.get(recipe, {})
    return {
        name: value
        for name, value in parameters.items()
        if value != described.get(name, value) or (name, value) == ("resampling", "none")
    }


def _labels(views: list[str], used: str) -> dict[str, Message]:
    """Of every label that a recipe could have made for these views, those in the JSON `used`."""
    codes = [code for code, _ in all_entries() if code.startswith("label.")]
    made = [label(code, view=view) for code in codes for view in views if _names_a_view(code)]
    made += [label(code) for code in codes if not _names_a_view(code)]  # These win a tie.
    return {str(t): t.message for t in made if json.dumps(t) in used and t not in views}


def _names_a_view(code: str) -> bool:
    return any("{view" in template for template in find_entry(code) or ())
