"""Bytes in and out: bounded reads, atomic writes."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from rewardsmith.core import limits
from rewardsmith.core.errors import InputError

Source = str | os.PathLike[str]


def label(source: Source) -> str:
    return "standard input" if source == "-" else os.fspath(source)


def read_bytes(source: Source) -> bytes:
    """The file, or standard input for "-"."""
    try:
        if source == "-":
            return bounded(sys.stdin.buffer, source)
        with open(source, "rb") as file:
            return bounded(file, source)
    except OSError as error:
        raise InputError(f"{label(source)}: cannot be read ({error.strerror})") from None


def bounded(stream: IO[bytes], source: Source) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(1 << 20):
        if (size := size + len(chunk)) > limits.FILE_BYTES:
            raise InputError(f"{label(source)}: larger than the limit of {limits.FILE_BYTES >> 20} MiB")
        chunks.append(chunk)
    return b"".join(chunks)


def read_text(source: Source) -> str:
    try:
        return read_bytes(source).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{label(source)}: byte {error.start + 1} is not UTF-8; save the file as UTF-8") from None


@contextmanager
def replacing(target: Source) -> Iterator[Path]:
    """A path to write to, which takes the target's place only if the block ends well."""
    path = Path(target)
    draft = path.resolve().parent / f".{secrets.token_hex(4)}{path.suffix}"
    try:
        if path.exists() and not path.is_file():  # Such as /dev/stdout, which must not be replaced.
            yield path
        else:
            yield draft
            draft.replace(path.resolve())
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror})") from None
    finally:
        if os.path.exists(draft):
            draft.unlink()


def write_text(target: Source, content: str) -> None:
    with replacing(target) as draft:
        draft.write_text(content, encoding="utf-8", errors="backslashreplace", newline="")
