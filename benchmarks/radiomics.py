"""Radiomics against PyRadiomics 3.0.1: speed on one thread, and memory on a large CT.

    python -m benchmarks.radiomics [speed] [memory]

Exits with 1 if brain1 is under 6 times as fast, or a 512 x 512 x 400 CT takes 2 GB.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.support import ONE_THREAD, ROOT, SHARED, peer_python

CASES = {
    "brain1": ("brain1_image.nrrd", "brain1_label.nrrd"),
    "breast1": ("breast1_image.nrrd", "breast1_label.nrrd"),
    "sts002_ct": ("sts002_ct_image.nii.gz", "sts002_ct_mask.nii.gz"),
}
LEAST_SPEEDUP, MOST_BYTES = 6, 2e9
CT_SHAPE, CT_SPACING = (400, 512, 512), (1.0, 0.8, 0.8)
# Each run: the image, the radius of the region in mm, and the command's options.
MEMORY_RUNS = {
    "NIfTI, 110 cc tumour": ("ct.nii.gz", 30, []),
    "DICOM, 110 cc tumour": ("dicom", 30, []),
    "NIfTI, normalised and resampled": ("ct.nii.gz", 30, ["--normalize-scale=100", "--resample=1"]),
    "NIfTI, 4.2 litre organ": ("ct.nii.gz", 100, []),
}


def in_process(python, *arguments):
    """Run one of the functions below in a fresh interpreter on one thread; return its result."""
    done = subprocess.run(
        [python, "-m", "benchmarks.radiomics", "--call", *map(str, arguments)],
        cwd=ROOT,
        env=os.environ | ONE_THREAD | {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1"},
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout.splitlines()[-1])


def timed(extract, repeats):
    """The features, and the least CPU time from files to features after a first, cold call."""
    features, seconds = extract(), []
    for _ in range(repeats):
        start = time.process_time()
        extract()
        seconds.append(time.process_time() - start)
    return {name: float(value) for name, value in features.items()}, min(seconds)


def time_ours(image, mask):
    from prognofuse.extract.radiomics import radiomics_features

    return timed(lambda: radiomics_features(image, mask).features, 3)


def time_peer(image, mask):
    from radiomics import setVerbosity
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    setVerbosity(40)
    extractor = RadiomicsFeatureExtractor(additionalInfo=False)
    plain = ("Wavelet", "Square", "SquareRoot", "Logarithm", "Exponential", "Gradient")
    extractor.enableImageTypes(LoG={"sigma": [1.0, 2.0, 3.0, 4.0, 5.0]}, **{n: {} for n in plain})
    return timed(lambda: extractor.execute(image, mask), 3)


def speed():
    peer_python("pyradiomics", "numpy", "setuptools", "wheel", python="3.11")
    peer = peer_python("pyradiomics", "--no-build-isolation", "pyradiomics==3.0.1")
    print("| Case | Prognofuse | PyRadiomics | Ratio | Within 0.1% | Largest difference |")
    ratios = {}
    for case, names in CASES.items():
        files = [SHARED / "imaging" / "radiomics" / name for name in names]
        ours, our_time = in_process(sys.executable, "time_ours", *files)
        theirs, their_time = in_process(peer, "time_peer", *files)
        errors = [abs(ours[n] - value) / (abs(value) or 1) for n, value in theirs.items()]
        ratios[case] = their_time / our_time
        print(
            f"| {case} | {our_time:.3f} s | {their_time:.2f} s | {ratios[case]:.0f}x "
            f"| {sum(error <= 1e-3 for error in errors)} of {len(errors)} | {max(errors):.4%} |"
        )
    return ratios["brain1"] >= LEAST_SPEEDUP


def write_ct(folder):
    """A noisy body in air, as NIfTI and as DICOM, and a ball for each radius."""
    import numpy as np

    from tests.extract.scans import write_image, write_series

    folder, random = Path(folder), np.random.default_rng(0)
    z, y, x = ((np.arange(n) - n / 2) * step for n, step in zip(CT_SHAPE, CT_SPACING, strict=True))
    radial = y[:, None] ** 2 + x**2
    body = np.where(radial < 180**2, 40, -1000)
    ct = np.array([(body + random.normal(0, 30, body.shape)).astype(np.int16) for _ in z])
    geometry = {"spacing": CT_SPACING, "origin": (0, 0, 0)}
    write_image(folder / "ct.nii.gz", ct, **geometry)
    positions = np.outer(z - z[0], (0, 0, 1))
    write_series(folder / "dicom", ct, positions, PixelSpacing=list(CT_SPACING[1:]))
    for radius in {run[1] for run in MEMORY_RUNS.values()}:
        ball = np.array([radial + height**2 < radius**2 for height in z])
        write_image(folder / f"{radius}.nii.gz", ball, **geometry)


def measure_command(*arguments):
    """The peak memory in bytes and the CPU time of this process, having run the command."""
    import resource

    from prognofuse.cli.application import app

    assert not app(list(arguments), standalone_mode=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024), time.process_time()


def memory():
    print("| 512 x 512 x 400 CT | Peak memory | CPU time |")
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        in_process(sys.executable, "write_ct", folder)
        manifest = Path(folder, "manifest.csv")
        for name, (image, radius, options) in MEMORY_RUNS.items():
            manifest.write_text(f"patient_id,image,mask\nP1,{image},{radius}.nii.gz\n")
            command = "extract", "radiomics", manifest, "--jobs=1", f"--out={folder}/table.csv"
            peak, seconds = in_process(sys.executable, "measure_command", *command, *options)
            print(f"| {name} | {peak / 1e9:.2f} GB | {seconds:.0f} s |")
            peaks.append(peak)
    return max(peaks) < MOST_BYTES


if __name__ == "__main__":
    if sys.argv[1:2] == ["--call"]:
        print(json.dumps(globals()[sys.argv[2]](*sys.argv[3:])))
    else:
        parts = {"speed": speed, "memory": memory}
        met = [parts[name]() for name in sys.argv[1:] or parts]
        sys.exit(not all(met))
