"""The benchmark's records as Markdown tables."""

import pandas as pd

from benchmarks.models.cohorts import NOISES
from benchmarks.models.peers import PEERS

GROWTH = ("stroke+patients", "lung+features")
# Its empty cells give the outcome away, which rewards the wrong thing.
NOT_AVERAGED = "heart_attack"
MEASURES = {
    "auc": ("AUC", ".3f"),
    "log_loss": ("Log loss", ".3f"),
    "slope": ("Calibration slope", ".2f"),
    "cpu_s": ("CPU seconds per fit", ".2f"),
    "peak_mb": ("Peak memory, MB", ".0f"),
}


def show(title: str, table: pd.DataFrame, digits: str) -> None:
    print(f"\n### {title}\n\n| | " + " | ".join(map(str, table.columns)) + " |")
    print("| --- " * (table.shape[1] + 1) + "|")
    for label, row in table.iterrows():
        cells = ["-" if pd.isna(value) else format(value, digits) for value in row]
        print(f"| {label} | " + " | ".join(cells) + " |")


def print_tables(records: pd.DataFrame) -> None:
    records = records.reindex(columns=["model", "cohort", "seed", *MEASURES])
    records = records.set_index(["model", "cohort", "seed"])
    models = list(records.index.unique("model"))
    cohorts = records.index.get_level_values("cohort")
    plain = records[~cohorts.str.contains("+", regex=False)]
    averaged = plain.drop(NOT_AVERAGED, level="cohort", errors="ignore")

    for measure, (title, digits) in MEASURES.items():
        table = plain[measure].groupby(["cohort", "model"]).mean().unstack()[models]
        mean = table.drop(NOT_AVERAGED, errors="ignore").mean(skipna=False)
        table.loc[f"Mean without {NOT_AVERAGED}"] = mean
        show(title, table, digits)

    peers = [peer for peer in PEERS if peer in models]
    if "auto" in models and peers:
        leads = {}
        for peer in peers:
            ours, theirs = averaged.loc["auto"].align(averaged.loc[peer], join="inner", axis=0)
            leads[peer] = {
                "AUC": (ours.auc - theirs.auc).mean(),
                "Log loss": (theirs.log_loss - ours.log_loss).mean(),
                "CPU time, ratio": ours.cpu_s.mean() / theirs.cpu_s.mean(),
            }
        show("Lead of auto, on the folds that both ran", pd.DataFrame(leads).T, ".4f")

    for noise in NOISES:
        if not len(diluted := records[cohorts.str.endswith(f"+{noise}")]):
            continue
        diluted = diluted.rename(lambda name: name.partition("+")[0], level="cohort")
        change = (diluted.auc - averaged.auc).dropna().groupby(["cohort", "model"]).mean().unstack()
        change.loc["Mean"] = change.mean()
        show(f"Change in AUC when a view of {noise} is added", change, "+.4f")

    for enlarged in set(GROWTH) & set(cohorts):
        cost = records[["cpu_s", "peak_mb"]].groupby(["cohort", "model"]).mean()
        cohort, _, what = enlarged.partition("+")
        ratio = (cost.loc[enlarged] / cost.loc[cohort]).dropna()
        ratio.columns = ["CPU time", "Peak memory"]
        show(f"Cost at ten times the {what} of {cohort}, as a ratio", ratio, ".1f")
