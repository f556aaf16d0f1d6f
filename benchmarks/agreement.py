"""Intraclass correlations and perturbed outlines: how true, and how quick.

python -m benchmarks.agreement
"""

import time
import tracemalloc
from itertools import islice

import numpy as np

from prognofuse.extract.images.volume import Grid, Region
from prognofuse.extract.radiomics.agreement.outlines import dice, perturbed
from prognofuse.intraclass import intervals_hold, two_way

N_FEATURES, N_OUTLINES = 4000, 100
TRUE_ICC = 0.75


def simulate(
    n_read: int = 30,
    n_readers: int = 2,
    *,
    n_patients: int = 150,
    offsets: float = 0.1,
    same_readers: bool = False,
    log_sd: float = 0,
    errors: str = "normal",
) -> tuple[np.ndarray, np.ndarray]:
    """The readings of the first `n_read` patients, and everyone's first. All have `TRUE_ICC`.

    `offsets` is the share of the disagreement that is each reader's own offset. The ICC is that
    of readers at large, or of these `same_readers`. With `log_sd`, the patients' values are
    log-normal, as volumes are.
    """
    rng, shape = np.random.default_rng(0), (n_patients, n_readers, N_FEATURES)
    patients, error = rng.normal(size=(n_patients, 1, N_FEATURES)), rng.normal(size=shape)
    if log_sd:
        sizes = np.exp(log_sd * patients - log_sd**2)  # Their mean square is 1.
        patients = sizes / np.sqrt(1 - np.exp(-(log_sd**2)))
        error *= sizes if errors == "proportional" else 1
    if errors == "blunders":  # One reading in twenty is five times as far out.
        error *= np.where(rng.random(shape) < 0.05, 5, 1) / np.sqrt(2.2)
    own = rng.normal(size=(n_readers, N_FEATURES))
    own /= own.std(axis=0, ddof=1) if same_readers else 1
    disagreement = np.sqrt(offsets) * own + np.sqrt(1 - offsets) * error
    values = np.sqrt(TRUE_ICC) * patients + np.sqrt(1 - TRUE_ICC) * disagreement
    return values[:n_read], values[:, 0]


def intervals() -> None:
    unequal = simulate(30, 3)
    unequal[0][20:, 1] = unequal[0][:15, 2] = np.nan
    cases = {
        "Normal": simulate(),
        "10 read again": simulate(10),
        "A second reader for 20, a third for 15": unequal,
        "Readers' offsets are half of the disagreement": simulate(offsets=0.5),
        "The same, as the ICC of those two readers": simulate(offsets=0.5, same_readers=True),
        "All 150 have 10 further readings": simulate(150, 11),
        "Log-normal, SD of the logarithm 0.25": simulate(log_sd=0.25),
        "Log-normal, 0.5": simulate(log_sd=0.5),
        "Log-normal, 1": simulate(log_sd=1),
        "Log-normal, 1, with errors in proportion": simulate(log_sd=1, errors="proportional"),
        "Log-normal, 1, in a table of only 80": simulate(n_patients=80, log_sd=1),
        "Normal, with blunders": simulate(errors="blunders"),
    }
    print("| Feature and design | Median ICC | R's interval misses | Given | Given, and misses |")
    print("| --- | --- | --- | --- | --- |")
    for name, (readings, everyone) in cases.items():
        icc, given = two_way(readings).agreement(), intervals_hold(readings, everyone)
        misses = (icc.low > TRUE_ICC) | (icc.high < TRUE_ICC)
        shares = " | ".join(f"{np.mean(each):.1%}" for each in (misses, given, given & misses))
        print(f"| {name} | {np.median(icc.estimate):.2f} | {shares} |")


def ball(radius: float, spacing: tuple[float, ...]) -> Region:
    axes = np.ix_(*(np.arange(-radius - 12, radius + 12, step) + 0.3 for step in spacing))
    mask = sum(axis**2 for axis in axes) < radius**2
    return Region.of(mask, Grid(mask.shape, np.array(spacing), np.zeros(3), np.eye(3)))


def outlines() -> None:
    print("| Diameter, mm | Voxels, mm | Median Dice | Movement, mm | CPU ms each | Peak MB |")
    print("| --- | --- | --- | --- | --- | --- |")
    ct, pet = (3.0, 0.8, 0.8), (4.0, 4.0, 4.0)
    for diameter, spacing in ((10, ct), (40, ct), (40, (1.0, 1.0, 1.0)), (40, pet), (200, ct)):
        region = ball(diameter / 2, spacing)
        tracemalloc.start()
        start = time.process_time()
        moved = islice(perturbed(region, 1.0, "P1"), N_OUTLINES)
        overlaps, sizes = np.array([(dice(region, each), each.mask.sum()) for each in moved]).T
        each_ms = 1000 * (time.process_time() - start) / N_OUTLINES
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        # The volume that changed hands, over the surface, is the mean of a half-normal distance.
        changed = np.mean((1 - overlaps) * (sizes + region.mask.sum())) * np.prod(spacing)
        deviation = changed / (np.pi * diameter**2) / np.sqrt(2 / np.pi)
        voxels = " x ".join(f"{step:g}" for step in spacing[::-1])
        cells = f"{np.median(overlaps):.2f} | {deviation:.2f} | {each_ms:.0f} | {peak:.0f}"
        print(f"| {diameter} | {voxels} | {cells} |")


if __name__ == "__main__":
    intervals()
    print()
    outlines()
