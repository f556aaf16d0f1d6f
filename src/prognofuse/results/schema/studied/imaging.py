"""The tables of radiomic and dose features: how they were extracted, and from which scans."""

from prognofuse.results.schema.base import Part
from prognofuse.results.schema.studied.patients import Description
from prognofuse.tables.extraction.record import Extraction, Kind


class AcquisitionRow(Part):
    fact: str  # a column of the acquisition table, such as "kernel"
    levels: list[str]  # empty for a number
    groups: list[Description]  # everyone, then any cohorts: the training one, and each test one


class FeatureTable(Part):
    """`extraction` is None if no settings lay beside the table, or if it no longer fitted them."""

    name: str  # its view's, unless that holds several such tables
    view: str
    kind: Kind
    extraction: Extraction | None
    n_in_table: int
    n_predictors: int
    modalities: list[str] = []  # as DICOM names them
    acquisition: list[AcquisitionRow] = []
    cohorts: list[str] = []  # the test cohorts of `acquisition`
