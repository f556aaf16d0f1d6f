"""The map of a cylinder is a rectangle, on which isodose regions have closed forms."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ellipe
from skimage.measure import regionprops

from prognofuse.extract.dose.regions import MEASURES, map_features
from prognofuse.extract.dose.surface import SurfaceMap, _wall
from tests.extract.plans import circle, stack

RADIUS, LENGTH = 15, 40
AROUND = 2 * np.pi * RADIUS
CYLINDER = stack(circle, range(-19, 20, 2), radius=RADIUS)


def measures(analysis, level):
    return {name: analysis.features[f"map_{name}_{level}Gy"] for name in MEASURES}


def rectangle_measures(left, right, bottom, top):
    """`left` and `right` are measured from the map's left edge."""
    short, long = sorted([right - left, top - bottom])
    return {
        "area": short * long,
        "relative_area": 100 * short * long / (AROUND * LENGTH),
        "eccentricity": np.sqrt(1 - (short / long) ** 2),
        "major_axis": 4 * long / np.sqrt(12),
        "minor_axis": 4 * short / np.sqrt(12),
        "perimeter": 2 * (short + long),
        "DB": (bottom + top) / 2,
        "DLR": (left + right) / 2,
        "DRR": AROUND - (left + right) / 2,
        "DTB": top,
        "DDB": bottom,
    }


def test_the_published_features_are_all_there(analyse):
    names = list(analyse(lambda x, y, z: 40).features)
    assert sum(name.startswith("map_") for name in names) == 1100
    assert [name for name in names if name[0] == "D" and name.endswith("cc")][::19] == [
        "D0.1cc",
        "D2.0cc",
    ]


def test_a_lengthwise_gradient_gives_bands(analyse):
    analysis = analyse(lambda x, y, z: 40 + z, CYLINDER)
    for level in range(1, 60):
        expected = rectangle_measures(0, AROUND, max(level - 20, 0), LENGTH)
        assert measures(analysis, level) == pytest.approx(expected, rel=5e-4, abs=1e-3)
    assert set(measures(analysis, 61).values()) == {0}


@pytest.mark.parametrize(
    ("formula", "middle", "levels"),
    [
        (lambda x, y, z: 40 - y, 1 / 2, range(27, 54)),
        (lambda x, y, z: 40 + x, 1 / 4, range(41, 54)),
        (lambda x, y, z: 40 - x, 3 / 4, range(41, 54)),
    ],
    ids=["anterior", "left", "right"],
)
def test_a_crosswise_gradient_gives_a_strip_on_its_own_side(analyse, formula, middle, levels):
    analysis = analyse(formula, CYLINDER)
    for level in levels:
        half = RADIUS * np.arccos((level - 40) / RADIUS)
        expected = rectangle_measures(middle * AROUND - half, middle * AROUND + half, 0, LENGTH)
        assert measures(analysis, level) == pytest.approx(expected, rel=0.005, abs=0.01)


def test_an_elliptical_hot_spot(analyse):
    def spot(x, y, z):
        return 60 - 20 * ((RADIUS * np.arctan2(x, -y) / 20) ** 2 + ((z - 5) / 10) ** 2)

    fine = {"spacing": (1.0, 1.0), "frames": range(-22, 23), "reach": 17}
    eccentricity = np.sqrt(3) / 2
    assert measures(analyse(spot, CYLINDER, fine), 40) == pytest.approx(
        {
            "area": np.pi * 200,
            "relative_area": 100 * np.pi * 200 / (AROUND * LENGTH),
            "eccentricity": eccentricity,
            "major_axis": 40,
            "minor_axis": 20,
            "perimeter": 4 * 20 * ellipe(eccentricity**2),
            "DB": 25,
            "DLR": AROUND / 2,
            "DRR": AROUND / 2,
            "DTB": 35,
            "DDB": 15,
        },
        rel=0.005,
    )


def test_areas_count_every_part_and_shapes_describe_the_largest(analyse):
    analysis = analyse(lambda x, y, z: 20 + np.abs(z + 4), CYLINDER)
    expected = rectangle_measures(0, AROUND, 26, 40) | {"area": AROUND * 20, "relative_area": 50}
    assert measures(analysis, 30) == pytest.approx(expected, rel=5e-4)


def test_rows_keep_their_own_circumference_whatever_the_shape_or_place(analyse):
    sizes = {z: 6 + z / 2 for z in range(0, 20, 2)}
    contours = [circle(z, radius, (z / 2, -z / 3))[::-1] for z, radius in sizes.items()]
    contours += [circle(z, 2, (z / 2, -z / 3)) for z in sizes]  # A lumen is not the outer wall.
    features = analyse(lambda x, y, z: 10, contours).features
    assert features["map_area_10Gy"] == pytest.approx(4 * np.pi * sum(sizes.values()), rel=1e-3)


def test_a_hole_in_a_region_is_left_out_of_its_area_and_added_to_its_perimeter():
    x, y = np.meshgrid(np.linspace(-20, 20, 161), np.linspace(0, 40, 161))
    ring = SurfaceMap(x, y[:, 0], 20 - np.abs(np.hypot(x, y - 20) - 10))
    features = map_features(ring, [15])
    assert features["map_area_15Gy"] == pytest.approx(np.pi * (15**2 - 5**2), rel=1e-3)
    assert features["map_perimeter_15Gy"] == pytest.approx(2 * np.pi * (15 + 5), rel=1e-3)
    assert features["map_major_axis_15Gy"] == pytest.approx(2 * np.hypot(15, 5), rel=1e-3)


def test_levels_can_be_chosen(analyse):
    features = analyse(lambda x, y, z: 1.2, levels="0.5:1.5:0.5").features
    shares = {name: value for name, value in features.items() if "relative_area" in name}
    assert shares == {f"map_relative_area_{gy}Gy": 100 * (gy < 1.2) for gy in (0.5, 1, 1.5)}


@given(st.integers(0, 10**6), st.booleans())
def test_any_outline_unrolls_in_order_to_its_own_length(seed, on_pixels):
    rng = np.random.default_rng(seed)
    path = np.cumsum(rng.integers(-6, 7, (8, 2)), axis=0)
    style = {"cap_style": "square", "join_style": "mitre"} if on_pixels else {}
    outline = shapely.Polygon(shapely.LineString(path).buffer(1, **style).exterior)
    wall = _wall(outline)
    assert (np.diff(wall[:, 2]) > 0).all()
    assert np.ptp(wall[:, 2]) == pytest.approx(outline.length)
    assert shapely.distance(outline.exterior, shapely.points(wall[:, :2])).max() < 1e-9


def test_a_lopsided_region_agrees_with_scikit_image():
    x, y = np.meshgrid(np.linspace(-20, 20, 401), np.linspace(0, 40, 401))
    dose = 30 - np.hypot(x + (y - 18) ** 2 / 20 - y / 3, (y - 18) / 1.5)
    features = map_features(SurfaceMap(x, y[:, 0], dose), [22])
    (pixels,) = regionprops((dose >= 22).astype(int), spacing=0.1)
    ours = [features[f"map_{name}_22Gy"] for name in ("area", "major_axis", "minor_axis", "DLR")]
    theirs = [pixels.area, pixels.axis_major_length, pixels.axis_minor_length, pixels.centroid[1]]
    assert ours == pytest.approx(theirs, rel=2e-3)
