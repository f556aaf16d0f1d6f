"""A legend: a sample of each mark beside its label."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from prognofuse.drawing.marks import Mark
from prognofuse.drawing.shapes import Shape, text_height, write
from prognofuse.drawing.text import fit, points_wide

# In ems: a sample's length, and the gaps before its label, between columns and between rows.
_SAMPLE, _BEFORE_LABEL, _ACROSS, _DOWN = 2, 0.6, 1.6, 0.3


class Legend:
    """Its entries run down at most `columns` columns, and as many as fit in `room` points."""

    def __init__(
        self,
        entries: Iterable[tuple[str, Mark]],
        room: float,
        title: str = "",
        size: float = 7.5,
        columns: int = 1,
    ) -> None:
        self.size, self.title = size, fit(title, room, size)
        self._indent = size * (_SAMPLE + _BEFORE_LABEL)
        fitted = [(fit(label, room - self._indent, size, 2), mark) for label, mark in entries]
        for n_columns in range(columns, 0, -1):
            rows = max(1, math.ceil(len(fitted) / n_columns))
            self._columns = [fitted[first : first + rows] for first in range(0, len(fitted), rows)]
            if self._entries_width <= room:
                break
        self._title_height = self._pitch(self.title) if title else 0
        heights = [sum(self._pitch(label) for label, _ in column) for column in self._columns]
        self.width = max(self._entries_width, points_wide(self.title, size))
        self.height = self._title_height + max(heights, default=0)

    def _pitch(self, label: str) -> float:
        return text_height(label, self.size) + _DOWN * self.size

    def _column_pitch(self, column: list[tuple[str, Mark]]) -> float:
        widest = max(points_wide(label, self.size) for label, _ in column)
        return self._indent + widest + _ACROSS * self.size

    @property
    def _entries_width(self) -> float:
        return sum(map(self._column_pitch, self._columns)) - _ACROSS * self.size

    def shapes(self, left: float, top: float, title_side: float = 0) -> Iterator[Shape]:
        """`title_side` is 0 for the left, and 1 for the right."""
        yield from write(
            self.title, left + title_side * self.width, top, (title_side, 0), self.size
        )
        for column in self._columns:
            y = top + self._title_height
            for label, mark in column:
                yield from self._sample(mark, left, y + text_height("", self.size) / 2)
                yield from write(label, left + self._indent, y, (0, 0), self.size)
                y += self._pitch(label)
            left += self._column_pitch(column)

    def _sample(self, mark: Mark, left: float, y: float) -> Iterator[Shape]:
        right, half = left + _SAMPLE * self.size, 0.35 * self.size
        points = [(left, y), (right, y)]
        if mark.fill:
            points = [(left, y - half), (right, y - half), (right, y + half), (left, y + half)]
        yield from replace(mark, marker=None).shapes(np.array(points))
        if mark.marker:
            yield mark.marker.at(np.array([((left + right) / 2, y)]), None)
