"""Files that are never left half written, and never overwrite what someone else wrote."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import BinaryIO

from cteflow_nb.errors import FlowError
from cteflow_nb.formats import yaml_read, yaml_text

PathLike = str | os.PathLike[str]


class EditedElsewhere(FlowError):
    """The file is not as we last read or wrote it."""


def resolved(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise FlowError(f"a path must be text or a Path, not {type(path).__name__}.")
    try:
        return Path(path).expanduser().resolve()
    except ValueError:
        raise FlowError(f"{os.fspath(path)!a} cannot be a path: it holds a NUL or a lone surrogate.") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside the file, and take its place only when all is on the disk."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        if path.exists() and not os.access(path, os.W_OK):
            raise FlowError(f"{path} is read-only, so it was not written.")
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise FlowError(f"{path} could not be written: {error.strerror}.") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FlowError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


class FlowFile:
    """A flow's file, and what it held when we last read or wrote it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen: bytes | None = None
        self._ours = False

    def _content(self) -> bytes:
        try:
            yaml_text.check_size(self.path.stat().st_size)
            return self.path.read_bytes()
        except OSError as error:
            raise FlowError(f"{self.path} could not be read: {error.strerror}.") from None

    def read(self) -> yaml_read.Reading | None:
        """The flow in the file; None if there is only white space."""
        content = self._content()
        try:
            reading = yaml_read.read(decoded(content)) if content.strip() else None
        except FlowError as error:
            raise FlowError(f"{self.path.name}: {error}") from None
        self._seen, self._ours = content, False
        return reading

    def edited_elsewhere(self) -> bool:
        return self._seen is not None and self.path.exists() and self._content() != self._seen

    def save(self, text: str, *, overwrite: bool = False) -> str | None:
        """Write the file. If it held anything that this loses, keep a copy first, and return words that say so."""
        content, conflict = text.encode(), self.edited_elsewhere()
        yaml_text.check_size(len(content))
        if conflict and not overwrite:
            raise EditedElsewhere(f"{self.path.name} was changed elsewhere, so it was not overwritten.")
        notice = None
        if self.path.is_file() and (conflict or not self._ours):
            old = self._content()
            lost = ["changes made elsewhere"] if conflict else yaml_read.losses(old.decode(errors="replace"))
            if lost:
                notice = f"{self.path.name} had {' and '.join(lost)}, which saving drops. {self._keep(old)} is a copy."
        with replacing(self.path) as file:
            file.write(content)
        self._seen, self._ours = content, True
        return notice

    def _keep(self, content: bytes) -> str:
        names = (f"{self.path.name}{f'.{number}' if number > 1 else ''}.bak" for number in count(1))
        copy = next(copy for name in names if not (copy := self.path.with_name(name)).exists())
        with replacing(copy) as file:
            file.write(content)
        return copy.name
