"""Writing files: whole or not at all, and never over an input, another output or a running survey."""

import errno
import json
import os
import stat
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from expressive.errors import ExpressiveError, MachineError, Notice, quoted
from expressive.running.interrupts import stopping_tidily

File = str | os.PathLike[str]

_FAULTS_OF_THE_MACHINE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EMFILE, errno.ENOMEM)
_STANDARD_OUTPUT = 1


@dataclass
class _Output:
    argument: str
    path: Path
    written: bool = False


_outputs: ContextVar[tuple[_Output, ...]] = ContextVar("outputs", default=())
_own_locks: ContextVar[tuple[Path, ...]] = ContextVar("own_locks", default=())


def as_path(value: object) -> Path:
    """A place to write to, from an argument that may be anything."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value) or value == "":
        raise ExpressiveError(f"expected the name of a file to write, found {quoted(value)}.")
    return Path(value)


@contextmanager
def reserved(paths: Mapping[str, object]) -> Iterator[None]:
    """Reserve the files that a question will write, by the names of their arguments.

    A file that cannot be written is refused before the work starts. While the work lasts, none of them may
    be read as an input. Afterwards, the user is told of each one that was not written.
    """
    outputs: list[_Output] = []
    for argument, value in paths.items():
        path = as_path(value)
        with writing(path):
            _check_writable(path)
            for other in outputs:
                if _same_file(path, other.path):
                    raise ExpressiveError(
                        f"{path}: it is given for both {other.argument} and {argument}. Give each its own."
                    )
            if _same_file(path, _STANDARD_OUTPUT):
                raise ExpressiveError(
                    f"{path}: the printed answer goes there too. Give {argument} its own file."
                )
        outputs.append(_Output(argument, path))
    token = _outputs.set((*_outputs.get(), *outputs))
    try:
        yield
    finally:
        _outputs.reset(token)
    for output in outputs:
        if not output.written:
            message = f"{output.path} was not written, because this answer has nothing to save there."
            if output.path.is_file():
                message += " The file that is there is older, and says nothing of this answer."
            warnings.warn(message, Notice, stacklevel=4)


def protect_input(path: File) -> None:
    """Call this before reading a user's file. It refuses one that the question in hand would overwrite."""
    for output in _outputs.get():
        if os.path.exists(output.path) and _same_file(output.path, path):
            raise ExpressiveError(
                f"{output.argument} is {output.path}, which would overwrite its own input. Rename it."
            )


@contextmanager
def resuming(path: File) -> Iterator[None]:
    """Allow an output to be read, for a question that goes on from what it wrote before."""
    _mark_written(as_path(path))
    token = _outputs.set(())
    try:
        yield
    finally:
        _outputs.reset(token)


@contextmanager
def locked(path: File) -> Iterator[None]:
    """Keep every other writer away from a file that a survey saves again and again."""
    from filelock import FileLock, Timeout

    lock_file = _lock_file(path)
    lock = FileLock(lock_file, timeout=0)
    with writing(path):
        try:
            lock.acquire()
        except Timeout:
            raise ExpressiveError(
                f"{path}: a running survey is writing this file. Choose another name."
            ) from None
    token = _own_locks.set((*_own_locks.get(), lock_file))
    try:
        yield
    finally:
        _own_locks.reset(token)
        with suppress(OSError):  # Windows cannot delete an open file.
            lock_file.unlink()
        lock.release()


def _lock_file(path: File) -> Path:
    """Each save replaces the file, so the lock is on another one beside it."""
    target = Path(os.path.realpath(path))
    return target.parent / f".{target.name}.lock"


def write_file(path: File, content: str | bytes) -> None:
    """Write the file whole or not at all. A file that is replaced keeps its permissions."""
    data = content.encode() if isinstance(content, str) else content
    named = as_path(path)
    with writing(named):
        _check_writable(named)
        if named.exists() and not named.is_file():
            named.write_bytes(data)  # A pipe or a device must not be replaced.
        else:
            _replace(Path(os.path.realpath(named)), data)
    _mark_written(named)


def write_json(path: File, data: object) -> None:
    write_file(path, json.dumps(data, separators=(",", ":")) + "\n")


def new_folder(folder: Path) -> Path:
    """Make a folder for many outputs, or take an empty one."""
    with writing(folder):
        for output in _outputs.get():
            if Path(os.path.realpath(output.path)).is_relative_to(os.path.realpath(folder)):
                raise ExpressiveError(
                    f"{folder}: {output.argument} is in this folder too. Save it elsewhere."
                )
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise ExpressiveError(f"{folder}: the folder is not empty. Give a new one.")
    return folder


@contextmanager
def writing(path: File) -> Iterator[None]:
    """Name the file and the cause if writing fails, and tell a wrong name from a full disk."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as fault:
        raise error_for(fault)(f"{path}: cannot write the file: {fault.strerror}.") from None


def error_for(fault: Exception) -> type[ExpressiveError]:
    """Whose fault it is that a file cannot be read or written: the machine's, or the user's."""
    is_machine = isinstance(fault, OSError) and fault.errno in _FAULTS_OF_THE_MACHINE
    return MachineError if is_machine else ExpressiveError


def _mark_written(path: Path) -> None:
    for output in _outputs.get():
        if output.path == path:
            output.written = True


def _check_writable(path: Path) -> None:
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise ExpressiveError(f"{path}: cannot write the file: it is a folder.")
    if path.exists():
        # Replacing a file asks only for the folder's permission, and the superuser needs none at all.
        if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise ExpressiveError(f"{path}: the file is read-only. Choose another name, or make it writable.")
    elif not folder.is_dir():
        raise ExpressiveError(f"{path}: cannot write the file: there is no folder {folder}.")
    elif not os.access(folder, os.W_OK):
        raise ExpressiveError(f"{path}: cannot write the file: the folder is read-only.")
    if os.path.exists(_lock_file(path)) and _lock_file(path) not in _own_locks.get():
        with locked(path):
            pass  # The lock was free, so the survey that left it has ended.


def _same_file(path: Path, other: File | int) -> bool:
    """Whether writing one would destroy the other. A pipe or a device can take both."""
    try:
        return os.path.samefile(path, other) and path.is_file()
    except (OSError, ValueError):
        return not isinstance(other, int) and not path.exists() and path.resolve() == Path(other).resolve()


def _replace(target: Path, data: bytes) -> None:
    old = target.stat() if target.exists() else None
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    with stopping_tidily():
        try:
            draft.touch(0o600 if old else 0o666, exist_ok=False)
            draft.write_bytes(data)
            if old:
                with suppress(AttributeError, PermissionError):  # Not every user or system can set an owner.
                    os.chown(draft, old.st_uid, old.st_gid)
                draft.chmod(stat.S_IMODE(old.st_mode))
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
