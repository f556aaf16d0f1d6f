"""The model file's container: a zip of JSON, raw arrays and a checksum. Nothing in it can run."""

import hashlib
import json
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from prognofuse.errors import InputError
from prognofuse.files import atomic_path
from prognofuse.predictor.arrays import require

FORMAT = "prognofuse-model"
FORMAT_VERSION = 2
MAX_BYTES = {"model.json": 64 * 2**20, "arrays.bin": 2**30, "sha256": 64}
_DTYPES = {"f": "<f8", "i": "<i8"}
# What zipfile, json and our own checks raise on a damaged file.
DAMAGE = (ValueError, KeyError, TypeError, OSError, EOFError, RuntimeError, OverflowError)


def write_archive(
    content: dict[str, Any], root: dict[str, Any], path: Path, compress: bool
) -> None:
    """Write `content` as JSON, and the node tree `root` with its arrays, atomically."""
    blob = bytearray()

    def store(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            blob.extend(value.astype(_DTYPES[value.dtype.kind]).tobytes())
            return {"array": value.dtype.kind, "shape": value.shape}
        if isinstance(value, dict):
            return {key: store(item) for key, item in value.items()}
        return [store(item) for item in value] if isinstance(value, list | tuple) else value

    document = {"format": FORMAT, "format_version": FORMAT_VERSION, **content, "root": store(root)}
    text = to_json(document, by_alias=False, inf_nan_mode="null")
    members = {"model.json": text, "arrays.bin": bytes(blob), "sha256": _checksum(text, blob)}
    _refuse_oversized({name: len(data) for name, data in members.items()}, path)
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, data in members.items():
            # A bare ZipInfo has a fixed date, so that equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), data, method, compresslevel=1)


def read_archive(path: Path) -> dict[str, Any]:
    """Return what was written, with the node tree under "root"."""
    if not path.is_file():
        raise InputError("model_file.absent", path=path)
    _refuse_oversized({"arrays.bin": path.stat().st_size}, path)
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            _refuse_oversized(sizes, path)
            text = _read_member(archive, "model.json")
            document = json.loads(text)
            _check_format(document, path)
            require(sorted(archive.namelist()) == sorted(MAX_BYTES), "it has the wrong contents")
            blob = _read_member(archive, "arrays.bin")
            intact = _read_member(archive, "sha256") == _checksum(text, blob)
        require(intact, "it was changed after it was saved")
        del document["format"]
        return document | {"root": _restore_arrays(document["root"], blob)}
    except InputError:
        raise
    except (*DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path, str(error)) from error


def damaged(path: Path, cause: str) -> InputError:
    return InputError("model_file.damaged", path=path, detail=cause[:200])


def _checksum(text: bytes, blob: bytes | bytearray) -> bytes:
    digest = hashlib.sha256(text)
    digest.update(blob)
    return digest.hexdigest().encode()


def _refuse_oversized(sizes: dict[str, int], path: Path) -> None:
    for name, limit in MAX_BYTES.items():
        if sizes.get(name, 0) > limit:
            raise InputError("model_file.too_large", path=path)


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    require(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "odd compression")
    with archive.open(member) as stream:
        # Asking for the stated size keeps a member that understates it from unpacking further.
        return stream.read(member.file_size + 1)


def _check_format(document: Any, path: Path) -> None:
    require(isinstance(document, dict) and document.get("format") == FORMAT, "unknown format")
    version = document["format_version"]
    require(type(version) is int and version >= 1, "unknown format version")
    if version > FORMAT_VERSION:
        raise InputError("stored.too_new", path=path, version=version, newest=FORMAT_VERSION)


def _restore_arrays(root: Any, blob: bytes) -> Any:
    position = 0

    def restore(value: Any) -> Any:
        nonlocal position
        if isinstance(value, list):
            return [restore(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "array" not in value:
            return {key: restore(item) for key, item in value.items()}
        shape = value["shape"]
        valid = len(shape) <= 2 and all(type(n) is int and 0 <= n <= len(blob) for n in shape)
        require(valid, "an array has an impossible shape")
        array = np.frombuffer(blob, _DTYPES[value["array"]], math.prod(shape), position)
        position += array.nbytes
        return array.reshape(shape)

    restored = restore(root)
    require(position == len(blob), "arrays are left over")
    return restored
