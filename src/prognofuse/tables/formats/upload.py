"""A file that exists only in memory, so that reading it leaves nothing on disk."""

from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import Literal


@dataclass(frozen=True)
class Upload:
    """A file's name and content, with the members of `Path` that the readers use."""

    name: str
    data: bytes = field(repr=False)

    @property
    def stem(self) -> str:
        return PureWindowsPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PureWindowsPath(self.name).suffix

    def open(self, mode: Literal["rb"]) -> BytesIO:
        return BytesIO(self.data)

    def read_bytes(self) -> bytes:
        return self.data


File = Path | Upload


def file_size(file: File) -> int:
    """In bytes."""
    return len(file.data) if isinstance(file, Upload) else file.stat().st_size
