"""Perturbed outlines move by millimetres, whatever the voxels, and spare small regions."""

from itertools import islice

import numpy as np
import pytest

from prognofuse.extract.images.volume import Grid, Region
from prognofuse.extract.radiomics.agreement.outlines import dice, perturbed


def region(mask, spacing=(1, 1, 1)):
    return Region.of(mask, Grid(mask.shape, np.array(spacing, float), np.zeros(3), np.eye(3)))


def ball(radius, spacing):
    axes = np.ix_(*(np.arange(-radius - 8, radius + 8, step) + 0.3 for step in spacing))
    return region(sum(axis**2 for axis in axes) < radius**2, spacing)


def masks(outline, n, mm=1.0, patient="P1"):
    return [each.volume().array for each in islice(perturbed(outline, mm, patient), n)]


@pytest.mark.parametrize("seed", range(5))
def test_dice_is_twice_the_overlap_over_the_sum(seed):
    rng = np.random.default_rng(seed)
    first, second = np.zeros((2, 9, 9, 9), bool)
    first[1:6, 2:7], second[3:8, :, 4:] = rng.random((5, 5, 9)) < 0.6, rng.random((5, 9, 5)) < 0.6
    expected = 2 * np.sum(first & second) / (first.sum() + second.sum())
    assert dice(region(first), region(second)) == pytest.approx(expected)
    second[:7] = False
    assert dice(region(first), region(second)) == 0


@pytest.mark.parametrize(
    ("spacing", "mm"), [((1.5, 1.5, 1.5), 1), ((1.5, 1.5, 1.5), 2), ((5, 1, 1), 1), ((4, 4, 4), 1)]
)
def test_the_border_moves_by_the_stated_millimetres(spacing, mm):
    """The volume that changes hands is the surface times the mean of a half-normal distance."""
    outline = ball(18, spacing)
    first, moved = outline.volume().array, masks(outline, 60, mm)
    changed = np.mean([np.sum(first ^ each) for each in moved]) * np.prod(spacing)
    assert changed / (4 * np.pi * 18**2) == pytest.approx(mm * np.sqrt(2 / np.pi), rel=0.25)
    volumes = np.sum(moved, axis=(1, 2, 3)) / first.sum()
    assert volumes.min() < 0.9 < np.median(volumes) < 1.1 < volumes.max()


def test_the_outlines_depend_on_the_patient_alone():
    outline = ball(6, (2, 1, 1))
    first, second = masks(outline, 2)
    np.testing.assert_array_equal(masks(outline, 3)[:2], [first, second])
    assert (first != second).any()
    assert (first != masks(outline, 1, patient="P2")[0]).any()


@pytest.mark.parametrize("size", [(1, 2, 2), (1, 12, 12), (2, 2, 2), (5, 1, 5)])
@pytest.mark.parametrize("corner", [0, 6])
def test_small_and_flat_regions_keep_their_core_and_their_plane(size, corner):
    mask = np.zeros((20, 20, 20), bool)
    mask[tuple(slice(corner, corner + n) for n in size)] = True
    moved = masks(region(mask, (1, 0.7, 0.7)), 20, mm=2)
    for each in moved:
        assert np.sum(each & mask) >= mask.sum() / 2
        assert [n > 1 for n in region(each).mask.shape] == [n > 1 for n in size]
    assert len({each.tobytes() for each in moved}) > 5


def test_a_region_that_fills_its_image_has_no_border_to_move():
    assert masks(region(np.ones((3, 4, 4), bool)), 1)[0].all()
