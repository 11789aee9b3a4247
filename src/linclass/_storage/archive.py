"""The file: a zip of one JSON header and the .npy arrays that it refers to. It holds no code."""

import errno
import io
import math
import os
import stat
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from linclass._model.generators import generator_from, state_of
from linclass._storage.schema import check_version
from linclass._types import Array

_HEADER = "header.json"


def write(path: str | os.PathLike[str], contents: dict[str, Any]) -> None:
    """Write beside the target and then rename, so that a failure leaves the old file whole."""
    import json
    import zipfile

    arrays: list[Array] = []
    header = json.dumps(_encode(contents, arrays))
    target = os.path.realpath(os.fsdecode(path))
    temporary = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}.tmp")
    try:
        mode = _mode_to_keep(path)
        with open(temporary, "xb") as file:
            if mode is not None:
                os.chmod(temporary, mode)
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(_HEADER, header)
                for number, array in enumerate(arrays):
                    with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        with_retries(os.replace, temporary, target)
    except OSError as error:
        error.filename = os.fspath(path)  # Not the temporary name, which the caller never chose.
        raise
    finally:
        with suppress(OSError):
            os.remove(temporary)


def _mode_to_keep(path: str | os.PathLike[str]) -> int | None:
    """The old file's permissions. A rename ignores them, and would replace a pipe or a device."""
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(mode):
        raise IsADirectoryError(errno.EISDIR, "Cannot save over a directory")
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "Cannot save over a pipe, a socket or a device")
    if not (mode & 0o222 and os.access(path, os.W_OK)):  # access() alone lets root through.
        raise PermissionError(errno.EACCES, "Cannot save over a read-only file")
    return stat.S_IMODE(mode)


def with_retries(operation: Callable[..., Any], *arguments: Any) -> Any:
    """Windows refuses to replace a file that is open, and to open one that is being replaced."""
    for _ in range(500):
        with suppress(PermissionError):
            return operation(*arguments)
        time.sleep(0.002)
    return operation(*arguments)


def read(file: Any) -> dict[str, Any]:
    """No size that the file states is believed beyond the bytes that it has."""
    import json
    import zipfile

    size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        if sum(max(m.file_size, m.compress_size) for m in archive.infolist()) > size:
            raise ValueError("its members are larger than the file")
        header = json.loads(archive.read(_HEADER))
        check_version(header)
        # Only a member that is read to its end has its checksum verified.
        names = set(archive.namelist()) - {_HEADER}
        arrays = {name: _read_array(archive.read(name)) for name in names}
    return dict(_decode(header, arrays.pop))


def _read_array(content: bytes) -> Array:
    member = io.BytesIO(content)
    np.lib.format.read_magic(member)
    shape, _, dtype = np.lib.format.read_array_header_1_0(member)
    # An empty array has no bytes to bound its other axes.
    room = len(content) if all(shape) else 1 << 24
    if math.prod(filter(None, shape)) * max(dtype.itemsize, 1) > room:
        raise ValueError(f"it has an array too short for its shape {shape}")
    member.seek(0)
    return np.lib.format.read_array(member, allow_pickle=False)


def _encode(value: Any, arrays: list[Array]) -> Any:
    """JSON, with {"$": kind, "value": ...} for what JSON cannot say."""

    def tagged(kind: str, inner: Any) -> dict[str, Any]:
        return {"$": kind, "value": _encode(inner, arrays)}

    if isinstance(value, np.bool_ | np.number | np.str_):
        value = float(value) if isinstance(value, np.floating) else value.item()
    if isinstance(value, str):
        return str.__str__(value)  # The text itself, also of a string enum.
    if isinstance(value, float) and not math.isfinite(value):
        return tagged("float", repr(value))
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple | range):
        return tagged("tuple", list(value))
    if isinstance(value, bytes):
        return tagged("bytes", value.hex())
    if isinstance(value, Mapping):
        if all(type(key) is str and key != "$" for key in value):
            return {key: _encode(item, arrays) for key, item in value.items()}
        return tagged("dict", [list(pair) for pair in value.items()])
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return tagged("generator", state_of(value))
    if isinstance(value, np.ndarray):
        if value.dtype.kind == "O":
            return tagged("objects", value.tolist())
        arrays.append(value)
        return tagged("array", f"{len(arrays) - 1}.npy")
    raise TypeError(
        f"Cannot save {value!r}: a {type(value).__name__} has no place in the file format. "
        "Use numbers or strings, or pickle the estimator."
    )


def _decode(value: Any, array: Callable[[str], Array]) -> Any:
    if isinstance(value, list):
        return [_decode(item, array) for item in value]
    if not isinstance(value, dict):
        return value
    if "$" not in value:
        return {key: _decode(item, array) for key, item in value.items()}
    makers: dict[str, Callable[[Any], Any]] = {
        "float": float,
        "tuple": tuple,
        "bytes": bytes.fromhex,
        "dict": dict,
        "generator": generator_from,
        "objects": lambda items: np.fromiter(items, object),
        "array": array,
    }
    return makers[value["$"]](_decode(value["value"], array))
