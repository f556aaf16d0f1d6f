"""Time and memory of one `auto` fit as patients grow: `python -m benchmarks.survival.growth`."""

import multiprocessing
import resource

from threadpoolctl import threadpool_limits

from benchmarks.survival.forest import cohort, harrell_c
from prognofuse import make_model

SIZES = (400, 2000, 20_000, 200_000)
N_COLUMNS, MOST_MEGABYTES = 30, 800


def fit_once(n_rows: int, competing: bool) -> tuple[float, float, float]:
    """CPU seconds, the process's peak megabytes, and C in new patients."""
    table, new = cohort(n_rows, N_COLUMNS, seed=0), cohort(2000, N_COLUMNS, seed=1)
    if competing:
        table.loc[(table["status"] == 0) & (table.index % 2 == 0), "status"] = 2
    X, y = table.iloc[:, 2:], table.iloc[:, :2]
    model = make_model("auto", kind="time-to-event", random_state=0)
    with threadpool_limits(1):
        model.fit(X[:200], y[:200])  # Loads the compiled code.
        model.fit(X, y)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return model.fit_seconds_, megabytes, harrell_c(new, model.predict(new.iloc[:, 2:]))


def main() -> None:
    print("| Patients | Causes | CPU seconds | Peak MB | C |\n" + "| --- " * 5 + "|")
    peaks = []
    for n_rows, competing in [*((n, False) for n in SIZES), (SIZES[-1], True)]:
        with multiprocessing.get_context("spawn").Pool(1) as process:
            seconds, megabytes, concordance = process.apply(fit_once, (n_rows, competing))
        cells = f"{seconds:.2f} | {megabytes:.0f} | {concordance:.3f}"
        print(f"| {n_rows:,} | {1 + competing} | {cells} |", flush=True)
        peaks.append(megabytes)
    if max(peaks) > MOST_MEGABYTES:
        raise SystemExit(f"A fit took more than {MOST_MEGABYTES} MB.")


if __name__ == "__main__":
    main()
