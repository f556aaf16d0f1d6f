"""What the benchmarks share: the public data, peers' environments and one-thread settings."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
CACHE = ROOT / "benchmarks" / ".cache"
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


def chromium() -> str | None:
    """The installed browser. With None, Playwright looks for its own."""
    return shutil.which("chromium-headless-shell") or shutil.which("chromium")


def peer_python(name: str, *requirements: str, python: str | None = None) -> Path:
    """Return the interpreter of a separate environment that holds `requirements`."""
    home = CACHE / "environments" / name
    interpreter = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    uv = shutil.which("uv") or sys.exit("The benchmarks need uv: pip install uv")
    if not interpreter.exists():
        subprocess.run([uv, "venv", "-q", home, "--python", python or sys.executable], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", interpreter, *requirements], check=True)
    return interpreter
