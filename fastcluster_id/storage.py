"""Results as .npz files of plain arrays. Every later release must read what this one writes."""

import errno
import os
import stat
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import MISSING, fields
from typing import Any, BinaryIO

import numpy as np

from . import inputs
from .fields import described, is_record, matrices

FORMAT_VERSION = 3


def save(result: Any, path: str | os.PathLike[str]) -> None:
    result.__post_init__()  # its arrays can have been changed in place
    values: dict[str, Any] = {}
    for name, field in described(result).items():
        value = getattr(result, name)
        if value is None or (type(value) is tuple and not value):  # NumPy would make floats of it
            continue
        if is_record(field):
            values |= {f"{name}.{part}": array for part, array in value.to_arrays().items()}
        elif name != "scaled_centers" or value is not result.centers:
            values[name] = value
    if any(map(inputs.is_dask, values.values())):
        raise ValueError(
            "This result's labels are a lazy Dask array, which may not fit in memory. Pass "
            "keep_rows=False to save the fit without them; the loaded result still predicts"
        )
    header = {"format_version": FORMAT_VERSION, "kind": result.kind, "fields": [*values]}
    with _replacing(path) as file:
        np.savez(file, **header, **values)


@contextmanager
def _replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is whole and on the disk."""
    given, target = os.fspath(path), os.path.realpath(path)  # a link keeps pointing at the file
    exists = os.path.exists(target)
    if exists and not os.path.isfile(target):
        raise ValueError(f"path must name an ordinary file, such as 'fit.npz'; got {given!r}")
    if exists and not os.access(target, os.W_OK):  # renaming would ignore the protection
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), given)
    draft = os.path.join(os.path.dirname(target), f".saving-{os.urandom(8).hex()}")
    try:
        with open(draft, "xb") as file:
            if exists:
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == draft:
            raise OSError(error.errno, error.strerror, given) from None
        raise
    finally:
        with suppress(OSError):
            os.remove(draft)


def load(path: str | os.PathLike[str], kinds: Mapping[str, Any]) -> Any:
    name = os.fspath(path)
    with open(name, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                # Checksums first, so that a damaged header cannot ask for a huge array.
                if (broken := archive.testzip()) is not None:
                    raise ValueError(f"{broken} fails its checksum")
                version = int(_read_array(archive, "format_version"))
                if version <= FORMAT_VERSION:
                    return _read_result(archive, kinds)
        except MemoryError:
            raise
        except Exception as error:  # zipfile and NumPy raise many kinds on bad bytes
            raise ValueError(
                f"{name!r} is damaged, or is not a result saved by fastcluster_id: {error}"
            ) from error
    raise ValueError(
        f"{name!r} was saved by a newer fastcluster_id, in format version {version}; this one "
        f"reads up to version {FORMAT_VERSION}. Upgrade fastcluster_id"
    )


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    if f"{name}.npy" not in archive.namelist():
        raise ValueError(f"{name} is missing")
    with archive.open(f"{name}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
    return np.asarray(array, array.dtype.newbyteorder("="), order="C")


def _read_result(archive: zipfile.ZipFile, kinds: Mapping[str, Any]) -> Any:
    cls = kinds[inputs.check_choice("kind", _read_array(archive, "kind").item(), kinds)]
    values = {name: _read_array(archive, name) for name in _read_array(archive, "fields").tolist()}
    for name, field in described(cls).items():
        if keys := [key for key in values if key.startswith(f"{name}.")]:
            parts = {key.partition(".")[2]: values.pop(key) for key in keys}
            values[name] = field.type.from_arrays(parts)  # type: ignore[attr-defined]
    absent = {field.name: None for field in fields(cls) if field.default is MISSING}
    result = cls(**absent | values)
    for name in values.keys() & matrices(cls):
        matrix = values[name][result.labels >= 0] if result.n_empty else values[name]
        if matrix.size and not 0 <= matrix.min() <= matrix.max() < np.inf:
            raise ValueError(f"{name} is out of range")
    return result
