"""Join views, define the outcome, and check the data."""

from prognofuse.cohort.checks import check_cohort
from prognofuse.cohort.findings import Finding
from prognofuse.cohort.model import Cohort
from prognofuse.cohort.reading.known.new_patients import NewPatients, read_new_patients
from prognofuse.cohort.reading.load import load_cohort

__all__ = [
    "Cohort",
    "Finding",
    "NewPatients",
    "check_cohort",
    "load_cohort",
    "read_new_patients",
]
