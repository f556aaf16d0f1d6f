from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party data that lies beside the checkout."""
    if not (SHARED / "cohorts").is_dir():
        pytest.skip("needs ../shared, whose data may not be redistributed")
    return SHARED
