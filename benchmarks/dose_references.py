"""Dose features against planning systems and analytical answers.

    python -m benchmarks.dose_references

The tests assert the same comparisons.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pydicom

from benchmarks.support import SHARED
from prognofuse.extract.dose import DoseAnalysis, DoseSettings, analyse_dose

NELMS = {
    "volume_cc": "volume_cc",
    "dmean_gy": "Dmean",
    "d99_gy": "D99%",
    "d95_gy": "D95%",
    "d5_gy": "D5%",
    "d1_gy": "D1%",
    "d0.03cc_gy": "D0.03cc",
}
BREAST = {
    "volume_cc": "volume_cc",
    "mean_gy": "Dmean",
    "d0.1cc_gy": "D0.1cc",
    "d1cc_gy": "D1.0cc",
    "d2cc_gy": "D2.0cc",
}


def analyse_plan(folder: Path, name: str, surface_map: bool = False) -> DoseAnalysis:
    settings = DoseSettings((name,), surface_map=surface_map)
    return analyse_dose([folder / "rtdose.dcm"], folder / "rtstruct.dcm", settings)


def rectum_errors(imaging: Path) -> dict[str, float]:
    """The largest differences from Eclipse, and the mean difference from rtdsm's map."""
    folder = imaging / "rt_prostate"
    ours = analyse_plan(folder, "Rectum", surface_map=True)
    hottest = pd.read_csv(folder / "rectum_dxcc.csv")
    doses = hottest["volume_cc"].map(ours.histogram.dose_to) - hottest["eclipse_gy"]
    gray, percent = pd.read_csv(folder / "dvh_eclipse.csv").filter(like="Rectum").to_numpy().T
    sound = gray >= np.maximum.accumulate(gray)  # The table misprints 35.604 as 0.00035604.
    curve = 100 * ours.histogram.share_at(gray[sound]) - percent[sound]

    peer = pd.read_csv(folder / "rectum_dsm_rtdsm.csv", index_col="z_mm")
    surface = ours.surface
    heights = peer.index.to_numpy() - peer.index[0] + 1.25
    rows = surface.dose[np.abs(surface.y[:, None] - heights).argmin(axis=0)]
    theirs_at, ours_at = (np.linspace(0, 1, table.shape[1]) for table in (peer, rows))
    wall = np.array([np.interp(theirs_at, ours_at, row) for row in rows]) - peer.to_numpy()
    return {
        "D2cc (Gy)": abs(doses.iloc[-1]),
        "D0.1cc to D2cc (Gy)": doses.abs().max(),
        "whole curve (% of volume)": np.abs(curve).max(),
        "map, mean (Gy)": np.abs(wall).mean(),
    }


def breast_errors(imaging: Path) -> pd.DataFrame:
    """Differences from the planning system: volume in per cent, doses in Gy."""
    folder = imaging / "rt_breast"
    theirs = pd.read_csv(folder / "planning_system_metrics.csv", index_col="roi")
    theirs = theirs[list(BREAST)].rename(columns=BREAST)
    ours = pd.DataFrame({name: analyse_plan(folder, name).features for name in theirs.index}).T
    errors = ours[theirs.columns] - theirs
    errors.insert(0, "volume_percent", 100 * errors["volume_cc"] / theirs["volume_cc"])
    return errors.assign(volume_cc=theirs["volume_cc"])


def nelms_errors(imaging: Path) -> pd.DataFrame:
    """Per cent differences from the analytical values of Nelms et al., Med Phys 2015;42:4435."""
    folder = imaging / "nelms"
    cases = pd.read_csv(folder / "analytical_metrics.csv", index_col=[0, 1])
    rows = []
    for structures, dose in cases.index:
        rois = pydicom.dcmread(folder / structures).StructureSetROISequence
        names = tuple(str(roi.ROIName) for roi in rois)  # A point, which is skipped, and the shape.
        settings = DoseSettings(names, metrics=("D0.03cc",), surface_map=False)
        rows.append(analyse_dose([folder / dose], folder / structures, settings).features)
    exact = cases[list(NELMS)].rename(columns=NELMS)
    return 100 * (pd.DataFrame(rows, index=cases.index)[exact.columns] / exact - 1)


def main() -> None:
    imaging = SHARED / "imaging"
    print("Rectum against Eclipse and rtdsm", pd.Series(rectum_errors(imaging)).round(3), sep="\n")
    print("\nBreast plan against its planning system", breast_errors(imaging).round(3), sep="\n")
    errors = nelms_errors(imaging).abs()
    off = (errors > 3).sum()
    print(f"\nNelms: {off.sum()} of {errors.size} values are more than 3% off")
    print(pd.DataFrame({"over 3%": off, "largest %": errors.max().round(1)}))


if __name__ == "__main__":
    main()
