"""However a dose is stored, the same point of the patient gets the same dose."""

import numpy as np
import pydicom
import pytest

from prognofuse.errors import InputError
from prognofuse.extract.dose import DoseSettings, analyse_dose
from tests.extract.plans import stack, write_dose, write_structures

# Off centre on every axis, so that any flip or swap of axes changes the dose.
BOX = stack(heights=range(3, 14, 2), x=(2, 12), y=(-16, -4))
TILT = np.cos(0.3), np.sin(0.3)


def slope(x, y, z):
    return 60 + 0.2 * x + 0.5 * y + 0.9 * z


def assert_box_in_slope(features):
    assert features["volume_cc"] == pytest.approx(1.44)
    assert features["Dmean"] == pytest.approx(slope(7, -10, 8), abs=0.005)
    assert features["Dmin"] == pytest.approx(slope(2, -16, 2), abs=1e-4)
    assert features["Dmax"] == pytest.approx(slope(12, -4, 14), abs=1e-4)


GRIDS = {
    "head first supine": {},
    "feet first supine": {"orientation": (-1, 0, 0, 0, 1, 0)},
    "head first prone": {"orientation": (-1, 0, 0, 0, -1, 0)},
    "feet first prone": {"orientation": (1, 0, 0, 0, -1, 0)},
    "head first decubitus left": {"orientation": (0, -1, 0, 1, 0, 0)},
    "head first decubitus right": {"orientation": (0, 1, 0, -1, 0, 0)},
    "feet first decubitus left": {"orientation": (0, 1, 0, 1, 0, 0)},
    "feet first decubitus right": {"orientation": (0, -1, 0, -1, 0, 0)},
    "oblique": {"orientation": (1, 0, 0, 0, *TILT)},
    "coronal": {"orientation": (1, 0, 0, 0, 0, -1)},
    "absolute offsets": {"absolute": True},
    "absolute offsets, feet first": {"absolute": True, "orientation": (-1, 0, 0, 0, 1, 0)},
    "falling offsets": {"frames": range(30, -31, -2)},
    "falling absolute offsets": {"frames": range(30, -31, -2), "absolute": True},
    "uneven frames": {"frames": [-30, -10, 0, 1, 2, 5, 11, 12, 20]},
    "non-square pixels": {"spacing": (1.5, 4.0)},
    "non-square decubitus": {"spacing": (5.0, 2.0), "orientation": (0, 1, 0, -1, 0, 0)},
}


@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_every_grid_gives_the_formulas_dose(analyse, grid):
    assert_box_in_slope(analyse(slope, BOX, grid, surface_map=False).features)


@pytest.mark.parametrize("implicit", [True, False])
def test_files_without_a_preamble_are_read(tmp_path, implicit):
    saving = {"preamble": False, "implicit": implicit}
    dose = write_dose(tmp_path / "RD", slope, saving=saving)
    structures = write_structures(tmp_path / "RS", {"Box": BOX}, **saving)
    assert b"DICM" not in dose.read_bytes()[:132] + structures.read_bytes()[:132]
    assert_box_in_slope(analyse_dose([dose], structures, DoseSettings(("box",))).features)


def test_references_to_absent_images_do_not_matter(tmp_path):
    structures = write_structures(tmp_path / "RS", {"Box": BOX})
    dataset = pydicom.dcmread(structures)
    image = pydicom.Dataset()
    image.ReferencedSOPInstanceUID = "1.2.3.4.5"
    for contour in dataset.ROIContourSequence[0].ContourSequence[::2]:
        contour.ContourImageSequence = [image]
    dataset.save_as(structures)
    dose = write_dose(tmp_path / "RD", slope)
    assert_box_in_slope(analyse_dose([dose], structures, DoseSettings(("box",))).features)


REFUSALS = [
    (
        {"DoseUnits": "RELATIVE"},
        "The dose file is in relative units, not Gy.\nExport it again with absolute dose.",
    ),
    (
        {"FrameOfReferenceUID": "1.2.3.4.5"},
        'The dose file and "Rectum" have different frames of reference: they belong to different '
        "scans or patients.\nExport both from the same scan, and anonymise them together.",
    ),
    (
        {"DoseType": "ERROR"},
        "The dose file holds a difference of two doses.\nExport the plan's own dose.",
    ),
    ({"frames": [0]}, "The dose file holds one plane of dose.\nExport the 3-D dose as one file."),
    (
        {"frames": [-20, 5, 0, 20]},
        "The dose file has repeated or unordered frames.\nExport it again.",
    ),
    (
        {"frames": [-20, 20], "GridFrameOffsetVector": [7, 47]},
        "The dose file cannot be placed: its GridFrameOffsetVector starts at 7, which is neither 0 "
        "nor the height of an axial first frame (-20).\nExport it again.",
    ),
    (
        {"GridFrameOffsetVector": [0, 2]},
        "The dose file has a position, orientation, spacing or scaling that does not fit its "
        "grid.\nExport it again.",
    ),
    (
        {"DoseGridScaling": None},
        "The dose file has no usable DoseGridScaling.\n"
        "Export it again, and check that the anonymiser keeps this attribute.",
    ),
    (
        {"Modality": "RTPLAN"},
        "The dose file must be an RTDOSE file, but its modality is RTPLAN.\n"
        "Check that each column of the manifest names the right file.",
    ),
]


@pytest.mark.parametrize(("grid", "message"), REFUSALS)
def test_unusable_doses_are_refused(analyse, grid, message):
    with pytest.raises(InputError) as refusal:
        analyse(slope, grid=grid)
    assert str(refusal.value) == message


@pytest.mark.parametrize(
    ("grid", "side"),
    [
        ({"frames": range(-30, 6, 2)}, "superior"),
        ({"frames": range(-30, 6, 2), "orientation": (-1, 0, 0, 0, 1, 0)}, "inferior"),
    ],
)
def test_a_structure_that_leaves_the_grid_is_refused_with_the_amount(analyse, grid, side):
    # The grid ends at 5 mm, the last contour lies at 9 mm, and its slab ends at 10 mm.
    with pytest.raises(InputError) as refusal:
        analyse(slope, grid=grid)
    assert str(refusal.value) == (
        f'The dose file does not cover "Rectum", which leaves its grid by 4 mm on the {side} side: '
        "2.00 cc (25.0% of it) has no dose.\n"
        "Calculate the dose on a grid that covers it, and export that."
    )


def test_leaving_the_grid_sideways_is_refused_but_touching_its_edge_is_not(analyse):
    assert analyse(slope, stack(x=(11, 31))).features["volume_cc"] == pytest.approx(8)
    with pytest.raises(InputError, match=r"by 2 mm on the left side: 0.80 cc \(10.0% of it\)"):
        analyse(slope, stack(x=(13, 33)))


def test_a_missing_frame_of_reference_and_an_implausible_dose_are_noted(analyse):
    assert analyse(lambda x, y, z: 4000, grid={"FrameOfReferenceUID": ""}).notes == [
        "A file names no frame of reference, so the contours were placed unchecked.",
        "The mean dose is 4000 Gy. Check the dose file and its units.",
    ]
