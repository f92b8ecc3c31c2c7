"""Output is written without losing data: a file is replaced whole or not at all, and a stream is appended to."""

import io
import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from rewardsmith.core.errors import InputError
from rewardsmith.core.runtime.reading import Source, label

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def refuse_clashes(inputs: Iterable[str | None], outputs: Mapping[str, str | None]) -> None:
    """Raise `InputError` if an output is the same file as an input or another output, however its path is spelled.

    `outputs` maps each command-line option to its path.
    """
    read = {_identity(sys.stdin if source == "-" else source): source for source in inputs if source is not None}
    written: dict[object, str] = {}
    for option, target in outputs.items():
        if target is None:
            continue
        identity = "-" if target == "-" else _identity(target)
        if identity is None:
            continue
        if identity in read:
            raise InputError(f"{option} {target}: this would replace the input {label(read[identity])}; rename it")
        if identity in written:
            place = "standard output" if target == "-" else target
            raise InputError(f"{written[identity]} and {option} both write to {place}; give each its own file")
        written[identity] = option


def _identity(file: Source | TextIO) -> object:
    """Return a key shared by all names of one regular file, existing or not, or None for a pipe or a device."""
    if (status := _status(file)) is not None:
        return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
    if not isinstance(file, str | os.PathLike):
        return None
    resolved = os.path.realpath(file)  # It may exist after all, as missing/../problem.yaml does.
    return _identity(resolved) if os.path.exists(resolved) else resolved


def _status(file: Source | TextIO) -> os.stat_result | None:
    with suppress(OSError, ValueError, AttributeError):  # A standard stream may be closed, or have no descriptor.
        return os.stat(file if isinstance(file, str | os.PathLike) else file.fileno())
    return None


def write_text(target: Source, content: str) -> None:
    write_bytes(target, content.encode("utf-8", errors="backslashreplace"))


def write_figure(target: Source, figure: "Figure", dpi: int) -> None:
    """Save the figure in the format that the target's extension names."""
    picture = io.BytesIO()
    figure.savefig(picture, format=os.fspath(target).rpartition(".")[2].lower(), dpi=dpi)
    write_bytes(target, picture.getvalue())


def write_bytes(target: Source, content: bytes) -> None:
    """Write to a file, or to standard output for "-"."""
    path = Path(target)
    try:
        if (stream := _standard_stream(target)) is not None:
            stream.flush()
            stream.buffer.write(content)
            stream.buffer.flush()
        elif _is_stream(path):
            with path.open("ab") as file:
                file.write(content)
        else:
            with replacing(path) as draft:
                draft.write_bytes(content)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{target}: cannot be written ({error.strerror})") from None


def _standard_stream(target: Source) -> TextIO | None:
    """Return standard output or standard error if the target is a name for it, and otherwise None."""
    if target == "-":
        return sys.stdout
    if (status := _status(target)) is not None:
        for stream in (sys.stdout, sys.stderr):
            if (own := _status(stream)) is not None and os.path.samestat(own, status):
                return stream
    return None


def _is_stream(path: Path) -> bool:
    """Return whether the path is a pipe, a device, or a descriptor that the shell opened for us."""
    is_descriptor = os.path.realpath(path.parent) == os.path.realpath("/dev/fd")
    return is_descriptor or (path.exists() and not path.is_file())


@contextmanager
def replacing(target: Source) -> Iterator[Path]:
    """Yield a temporary path to write to, which atomically replaces the target if the block succeeds.

    The new file keeps the target's mode and, where that is permitted, its owner.
    """
    path = Path(os.path.realpath(target))
    draft = path.parent / f".{secrets.token_hex(4)}{path.suffix}"
    old = _status(path)
    draft.touch(0o666 if old is None else 0o600, exist_ok=False)
    try:
        yield draft
        if old is not None:
            with suppress(OSError, AttributeError):  # Only some users, on some systems, may give a file away.
                os.chown(draft, old.st_uid, old.st_gid)
            draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
