import pytest

from prognofuse.extract.dose import DoseSettings, analyse_dose
from tests.extract.plans import stack, write_dose, write_structures


@pytest.fixture
def analyse(tmp_path):
    """Measure contours (by default the 8 cc cube) in a formula's dose, or in dose files."""

    def measure(dose, contours=None, grid=None, fractions=None, **settings):
        if callable(dose):
            dose = [write_dose(tmp_path / "dose.dcm", dose, **(grid or {}))]
        structures = {"Rectum": stack() if contours is None else contours}
        path = write_structures(tmp_path / "structures.dcm", structures)
        return analyse_dose(dose, path, DoseSettings(("rectum",), **settings), fractions)

    return measure
