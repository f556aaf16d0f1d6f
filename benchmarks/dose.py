"""All dose features against dicompyler-core's histogram alone: CPU time, one thread, warm.

    python -m benchmarks.dose

Both start from the two DICOM files. The target is at most twice the peer's time.
"""

import json
import os
import subprocess
import sys

from benchmarks.support import ONE_THREAD, SHARED, peer_python

TARGET = 2
CASES = [
    ("rt_prostate", "Rectum", 6),
    ("rt_prostate", "Bladder", 2),
    ("rt_breast", "Tumor Bed", 9),
    ("rt_breast", "Heart", 5),
    ("rt_breast", "Lt Lung", 6),
]
OURS = """
from prognofuse.extract.dose import DoseSettings, analyse_dose
def d2cc(dose, structures, name, number):
    return analyse_dose([dose], structures, DoseSettings((name,))).features["D2.0cc"]
"""
PEER = """
from dicompylercore.dvhcalc import get_dvh
def d2cc(dose, structures, name, number):
    return get_dvh(structures, dose, number).D2cc.value
"""
TIMER = """
import json, sys, time
for case in json.loads(sys.argv[1]):
    seconds = []
    for _ in range(6):
        start = time.process_time()
        value = d2cc(*case)
        seconds.append(time.process_time() - start)
    print(json.dumps([sorted(seconds[1:])[2], float(value)]))
"""


def measure(python, program):
    """The median seconds of five warm runs, and D2cc, for each case."""
    cases = [
        [*(str(SHARED / "imaging" / plan / file) for file in ("rtdose.dcm", "rtstruct.dcm")), *roi]
        for plan, *roi in CASES
    ]
    command = [python, "-c", program + TIMER, json.dumps(cases)]
    printed = subprocess.check_output(command, env=os.environ | ONE_THREAD, text=True)
    return [json.loads(line) for line in printed.splitlines()]


def main():
    peer = peer_python("dicompyler", "dicompyler-core==0.5.6", "pydicom>=2.4,<3")
    results = zip(CASES, measure(sys.executable, OURS), measure(peer, PEER), strict=True)
    print(f"{'structure':10} {'ours s':>7} {'peer s':>7} {'ratio':>6} {'our D2cc':>9} {'peer':>7}")
    ratios = []
    for (_, name, _), (ours, our_dose), (theirs, their_dose) in results:
        ratios.append(ours / theirs)
        print(
            f"{name:10} {ours:7.3f} {theirs:7.3f} {ratios[-1]:6.2f} {our_dose:9.2f} "
            f"{their_dose:7.2f}"
        )
    if max(ratios) > TARGET:
        sys.exit(f"Missed the target of {TARGET} times the peer's time.")


if __name__ == "__main__":
    main()
