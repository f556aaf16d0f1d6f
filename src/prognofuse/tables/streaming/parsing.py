"""A block's numbers, read where they stand in its text."""

import numpy as np

from prognofuse.tables.blocks import column_blocks
from prognofuse.tables.buffers import Flags
from prognofuse.tables.formats.splitting import Block, Positions
from prognofuse.tables.values.cells import Meaning
from prognofuse.tables.values.numeric.plain import PlainColumns, read_part


def parse_block(
    block: Block, columns: Positions, rows: Positions, point: Meaning, are_wanted: Flags
) -> PlainColumns:
    """Some cells as numbers, row by row in memory. Only the columns that `are_wanted` are read.

    The `rows` are in order.
    """
    if not (len(rows) and are_wanted.any()):
        return PlainColumns(np.zeros((len(rows), len(columns))), are_wanted)
    # If all are plain, they can be read as one column, without being copied out of the text.
    if columns.max() < block.width == block.widths.min():
        whole = read_part(block.only(rows, columns[are_wanted]), 1, point, block.step)
        if whole and whole.is_plain[0]:
            values = whole.values.reshape(len(block), -1).take(columns, axis=1)
            return PlainColumns(values if len(rows) == len(block) else values[rows], are_wanted)
    values, is_plain = np.zeros((len(rows), len(columns))), np.zeros(len(columns), dtype=bool)
    wanted = np.flatnonzero(are_wanted)
    for some in (wanted[each] for each in column_blocks(len(rows), len(wanted))):
        if read := read_part(block.cells(columns[some], rows), len(some), point):
            values[:, some], is_plain[some] = read
    return PlainColumns(values, is_plain)
