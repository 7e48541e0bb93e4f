"""A file's bytes, unpacked if it is compressed, and its text."""

import bz2
import codecs
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

import webencodings

from rsm_bench.data.dataset import abridged
from rsm_bench.data.limits import check_file_size
from rsm_bench.errors import UserError

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
COMPRESSED_SUFFIXES = (*_OPENERS, ".zip")
_BLOCK_BYTES = 2**24
# zipfile raises RuntimeError for a password or an unknown method.
_READ_ERRORS = (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """The suffix and the stream of the file, or of the one that it holds."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(_only_member(archive)) as stream:
                yield Path(stream.name).suffix.lower(), stream
        elif suffix in _OPENERS:
            with _OPENERS[suffix](path) as stream:
                yield Path(path.stem).suffix.lower(), stream
        else:
            with path.open("rb") as stream:
                yield suffix, stream
    except _READ_ERRORS as error:
        raise unreadable(suffix or "text", error) from error


def unreadable(kind: str, error: Exception) -> UserError:
    return UserError(f"The file cannot be read as {kind} ({str(error)[:200]}). Save it again.")


def _only_member(archive: zipfile.ZipFile) -> str:
    # macOS adds hidden files to the archives that it makes.
    names = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(names) != 1:
        raise UserError(
            f"The archive holds {len(names)} files ({abridged(names)}), not one. "
            "Unpack it, and give the file or the folder."
        )
    return names[0]


def read_bytes(path: Path) -> bytes:
    check_file_size(path.stat().st_size)
    blocks, size = [], 0
    with unpacked(path) as (_, stream):
        while block := stream.read(_BLOCK_BYTES):
            size += len(block)
            check_file_size(size)
            blocks.append(block)
    if not blocks:
        raise UserError("The file is empty.")
    return b"".join(blocks)


def decode(content: bytes, encoding: str, errors: str = "strict") -> str:
    """The text, with plain line ends. A byte-order mark overrules `encoding`."""
    try:
        codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
        text, _ = webencodings.decode(content, codec, errors)
    except (UnicodeError, LookupError) as error:
        raise UserError(
            f"The file is not {encoding} text ({error}). Save it as UTF-8, or name its encoding, "
            "such as encoding=cp1252 or encoding=utf-16."
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")
