"""Where the package keeps files, and how it writes them."""

import hashlib
import os
import uuid
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent


def shipped(folder: str) -> Path:
    """`conf` or `experiments`: inside the package in a wheel, beside it in a checkout."""
    return PACKAGE / folder if (PACKAGE / folder).is_dir() else PACKAGE.parent / folder


def cache_folder() -> Path:
    return Path(os.environ.get("RSM_BENCH_CACHE") or user_cache_path("rsm-bench")).expanduser()


def write_atomically(path: Path, content: bytes | str) -> None:
    """Replace `path` in one step: a reader sees the old file or the new one, never a part."""
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def hash_of(path: Path) -> str:
    """The SHA-256 of a file's content, or "" if there is no such file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sources(*parts: str) -> list[Path]:
    """The package's Python files among these files and folders, at any depth."""
    paths = [PACKAGE / part for part in parts]
    return sorted(
        file for path in paths for file in ([path] if path.suffix else path.rglob("*.py"))
    )
