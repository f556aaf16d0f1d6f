"""A file's pieces are its text in UTF-8, wherever they end."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prognofuse.errors import InputError
from prognofuse.tables import Upload
from prognofuse.tables.formats.decoding import utf8_pieces

sizes = st.integers(1, 9)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@given(text=st.text("a,é男𠮷\n", max_size=20), size=sizes)
def test_each_piece_holds_whole_characters(encoding, text, size):
    pieces = utf8_pieces(Upload("t.csv", text.encode(encoding)), encoding, size)
    assert "".join(piece.decode() for piece in pieces) == text


@pytest.mark.parametrize("end", ["男".encode("gbk") + b"\n", "男".encode()[:2]])
@given(size=sizes)
def test_bytes_that_are_not_utf8_are_refused_however_late(end, size):
    with pytest.raises(InputError, match="UTF-8"):
        list(utf8_pieces(Upload("t.csv", b"1\n" * 2500 + end), None, size))
