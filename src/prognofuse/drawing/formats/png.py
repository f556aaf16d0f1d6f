"""A page as PNG. PDFium paints its PDF, so the two cannot differ."""

import struct
import threading
from zlib import crc32

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from prognofuse.drawing.shapes import INCH

_PAINTING = threading.Lock()  # PDFium serves one thread at a time.
_INCHES_IN_A_METRE = 1 / 0.0254


def to_png(pdf: bytes, dpi: int) -> bytes:
    import pypdfium2  # A page of SVG figures has no need of it.

    with _PAINTING, pypdfium2.PdfDocument(pdf) as document:
        page = document[0]
        across = round(page.get_width() / INCH * dpi)
        scale = (across - 0.01) / page.get_width()  # PDFium rounds sizes up.
        bitmap = page.render(scale, rev_byteorder=True, no_smoothimage=True)
        content = encode(bitmap.to_numpy(), dpi)
        bitmap.close()
    return content


def encode(pixels: NDArray[np.uint8], dpi: int = INCH) -> bytes:
    """Rows of red, green and blue, as PNG (ISO 15948).

    Pillow tries filters on every row, which takes ten times as long and packs a chart no smaller.
    """
    height, width, _ = pixels.shape
    rows = np.zeros((height, 1 + 3 * width), np.uint8)  # Each starts with its filter: none.
    rows[:, 1:] = pixels.reshape(height, -1)
    per_metre = round(dpi * _INCHES_IN_A_METRE)
    chunks = {
        b"IHDR": struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0),
        b"pHYs": struct.pack(">2IB", per_metre, per_metre, 1),
        b"IDAT": isal_zlib.compress(rows.data),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", crc32(kind + body))
        for kind, body in chunks.items()
    )
