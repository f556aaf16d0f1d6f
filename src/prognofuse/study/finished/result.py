"""A finished study, as Python and notebooks see it."""

import html
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from prognofuse.messages import Language
from prognofuse.outcomes.target import CLASSES, TIME_TO_EVENT
from prognofuse.predictor import Model
from prognofuse.results.schema import Results
from prognofuse.settings import Settings
from prognofuse.study.display.summaries import describe_outcome, describe_results


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What a study found. In a notebook it shows as the full report.

    Attributes
    ----------
    results : Results
        Every number of the report, as in results.json.
    predictions : DataFrame
        Held-out patients' risks, as in predictions.csv.
    model : Model or None
        The first named recipe, fitted on the training cohort. None if that recipe failed.
    settings : Settings
        The settings, with every default filled in.
    folder : Path or None
        Where the files were written, if anywhere.
    nomogram : Model or None
        The model that the nomogram draws, if that is not `model`.
    training_predictions : DataFrame or None
        Beside test cohorts, the training cohort's cross-validated risks.
    scores : DataFrame or None
        Each patient's scores by the recipe `signature`, as in scores.csv.
    """

    results: Results
    predictions: pd.DataFrame
    model: Model | None
    settings: Settings
    folder: Path | None = None
    nomogram: Model | None = None
    training_predictions: pd.DataFrame | None = None
    scores: pd.DataFrame | None = None

    @property
    def measures(self) -> pd.DataFrame:
        """Each recipe's measures, with the columns `estimate`, `low` and `high`."""
        rows = {
            (recipe, metric): estimate.model_dump()
            for recipe, measures in self.results.models.items()
            for metric, estimate in measures.items()
        }
        table = pd.DataFrame.from_dict(rows, orient="index", dtype=float)
        return table.rename_axis(["model", "measure"])

    def __repr__(self) -> str:
        if self.results.cohort.target.kind not in (CLASSES, TIME_TO_EVENT):
            return repr(self.measures)
        say = Language(self.settings.language)
        return describe_outcome(say, self.results) + describe_results(say, self.results)

    def _repr_html_(self) -> str:
        from prognofuse.report import render_html

        # A frame keeps the report's styles and the notebook's apart. Without the base, links
        # within the report would lead to the notebook's own address.
        report = render_html(self.results, self.settings.language)
        page = html.escape(f'<base href="about:srcdoc">{report}')
        title = Language(self.settings.language)("told.label.report")
        style = "width: 100%; height: 48rem; border: 1px solid #ccc; resize: vertical"
        return f'<div><iframe title="{title}" style="{style}" srcdoc="{page}"></iframe></div>'
