import os
from pathlib import Path

import pytest
from hypothesis import settings

# Tests run side by side on small arrays, where more threads only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party data that lies beside the checkout."""
    if not (SHARED / "cohorts").is_dir():
        pytest.skip("needs ../shared, whose data may not be redistributed")
    return SHARED
