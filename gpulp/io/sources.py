"""A path or an open file, as decompressed bytes or as text."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

from gpulp.backends.cpu.device import CPU
from gpulp.errors import InputError, closest, shown

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz")
# What Unix, Windows and spreadsheets save. Among all encodings, a guess on a list of names is poor.
USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
# Reading takes at least this many times the size of the bytes.
MEMORY_FACTOR = 4
BLOCK = 1 << 24


@dataclass(frozen=True)
class Source:
    name: str  # for messages
    suffix: str  # in lower case, and without that of the compression
    data: bytes
    notes: list[str] = field(default_factory=list)
    # For a file of pairs: whether the graph has a label, which tells an edge from a header.
    is_node: Callable[[str], bool] = lambda cell: False

    def utf8(self, encoding: str | None) -> bytes:
        import charset_normalizer

        readings = charset_normalizer.from_bytes(
            self.data,
            cp_isolation=[_checked_encoding(encoding)] if encoding else USUAL_ENCODINGS,
            threshold=float("inf"),  # Labels are not prose, so no mix of signs rules one out.
            preemptive_behaviour=False,
        )
        if not readings:
            expected = encoding or "UTF-8, UTF-16 or Windows-1252"
            raise InputError(f"{self.name} is not text in {expected}; name its encoding=")
        text = min(readings, key=lambda reading: reading.encoding == "cp1252")
        if text.encoding == "cp1252":
            self.notes.append("read as Windows-1252")
        return str(text).encode()


def load(path: Any) -> Source:
    """Read a path, "-" for standard input, or a file object."""
    if path == "-" and isinstance(path, str):
        return _unpacked("standard input", ".csv", sys.stdin.buffer)
    if hasattr(path, "read"):
        name = str(getattr(path, "name", "the file"))
        stream = io.BytesIO(path.read().encode()) if isinstance(path, io.TextIOBase) else path
        return _unpacked(display_name(name), format_suffix(name), stream)
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            f"path must be a path or an open file, not a {type(path).__name__}; for edges in "
            "memory, use gpulp.Graph"
        )
    file = Path(os.path.expanduser(path))
    try:
        with file.open("rb") as stream:
            return _unpacked(display_name(path), format_suffix(file.name), stream)
    except OSError as error:
        neighbours = file.parent.glob("*") if isinstance(error, FileNotFoundError) else []
        hint = closest(file.name, (each.name for each in neighbours))
        raise InputError(f"cannot read {display_name(path)}: {error.strerror}{hint}") from None


def display_name(path: Any) -> str:
    name = os.fspath(path)
    return name if name.isprintable() and name else shown(name, 500)


def format_suffix(name: str) -> str:
    """The extension that tells the format.

    >>> format_suffix("web.MTX.gz")
    '.mtx'
    """
    stem, suffix = os.path.splitext(name.lower())
    return format_suffix(stem) if suffix in COMPRESSED_SUFFIXES else suffix


def _unpacked(name: str, suffix: str, stream: IO[bytes]) -> Source:
    data = _read_all(name, stream)
    try:
        if decompressed := _decompressor(data):
            data = _read_all(name, decompressed)
        if members := _members(name, data):
            member = _graph_member(name, list(members))
            suffix, data = format_suffix(member), _read_all(name, members[member]())
    except (
        *(OSError, EOFError, RuntimeError),
        *(lzma.LZMAError, zlib.error, zipfile.BadZipFile, tarfile.TarError),
    ) as error:
        raise InputError(f"{name} is damaged or cut short: {error}") from None
    return Source(name, suffix, data)


def _decompressor(data: bytes) -> Any:
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        import pyarrow as pa

        return pa.input_stream(pa.py_buffer(data), "zstd")
    if data.startswith(b"BZh") and data[4:10] == b"1AY&SY":
        return bz2.open(io.BytesIO(data))
    if data.startswith(b"\xfd7zXZ\0"):
        return lzma.open(io.BytesIO(data))
    return gzip.open(io.BytesIO(data)) if data.startswith(b"\x1f\x8b") else None


def _members(name: str, data: bytes) -> dict[str, Any]:
    """How to open each file in an archive. Workbooks and .npz files are not taken for one."""
    if data[257:262] == b"ustar" and b"\0" in data[:257]:
        tar = tarfile.open(fileobj=io.BytesIO(data))  # noqa: SIM115
        return {each.name: partial(tar.extractfile, each) for each in tar if each.isfile()}
    if not data.startswith(b"PK\3\4"):
        return {}
    archive = zipfile.ZipFile(io.BytesIO(data))
    names = [each.filename for each in archive.infolist() if not each.is_dir()]
    _check_size(name, sum(each.file_size for each in archive.infolist()))
    if "[Content_Types].xml" in names or all(each.endswith(".npy") for each in names):
        return {}
    return {each: partial(archive.open, each) for each in names}


def _graph_member(name: str, members: list[str]) -> str:
    """KONECT and Network Repository pack one graph with its description."""
    asides = (".", "readme", "license", "meta.", "ent.")
    files = [each for each in members if not Path(each).name.lower().startswith(asides)]
    if len(files) != 1:
        raise InputError(f"{name} holds {shown(members, 200)}; unpack the one to read")
    return files[0]


def _read_all(name: str, stream: IO[bytes]) -> bytes:
    blocks = []
    while block := stream.read(BLOCK):
        blocks.append(block)
        if len(blocks) > 1:
            _check_size(name, sum(map(len, blocks)))
    return b"".join(blocks)


def _check_size(name: str, size: int) -> None:
    if size > BLOCK and size * MEMORY_FACTOR > (free := CPU.free_bytes()):
        raise InputError(f"{name} is too large to read in the {free / 2**30:.1f} GiB that are free")


def _checked_encoding(encoding: str) -> str:
    try:
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except (LookupError, TypeError):
        raise InputError(f"{shown(encoding)} is not the name of an encoding") from None
