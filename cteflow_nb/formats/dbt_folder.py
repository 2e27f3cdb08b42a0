"""Save a project in a folder that may also hold other people's files, and ours of an earlier export."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from cteflow_nb.errors import FlowError, listing
from cteflow_nb.formats import files

RECORD = ".cteflow-export.json"
VERSION = 1


class NotSaved(FlowError):
    """The folder is at fault, and not the flow."""


def save(folder: Path, texts: Mapping[str, str]) -> list[str]:
    """Write all the files or none. Returns those left as someone edited them, as the export has nothing new there."""
    try:
        return _save(folder, texts)
    except OSError as error:
        raise NotSaved(f"{error.filename or folder} could not be written: {error.strerror}.") from None
    except FlowError as error:
        raise NotSaved(str(error)) from None


def _save(folder: Path, texts: Mapping[str, str]) -> list[str]:
    old, new = _recorded(folder), {name: _digest(text.encode()) for name, text in texts.items()}
    paths = {name: _inside(folder, name) for name in old | new}
    present = {name: _digest(path.read_bytes()) for name, path in paths.items() if path.exists()}
    others = [name for name, digest in present.items() if digest not in (old.get(name), new.get(name))]
    if clashes := [name for name in others if old.get(name) != new.get(name)]:
        raise FlowError(
            f"{folder} holds files that an export did not write, or that were edited since: {listing(clashes)}. "
            "Nothing was changed. Move them away, or export to another folder."
        )
    for name in new:
        paths[name].parent.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        if name not in others and present.get(name) != new[name]:
            _write(paths[name], text)
    for name in old.keys() - new.keys():
        paths[name].unlink(missing_ok=True)
    _write(folder / RECORD, json.dumps({"version": VERSION, "files": new}, indent=2) + "\n")
    return others


def _write(path: Path, text: str) -> None:
    with files.replacing(path) as file:
        file.write(text.encode())


def _digest(content: bytes) -> str:
    """The same after git has changed the line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _inside(folder: Path, name: str) -> Path:
    if not files.resolved(folder / name).is_relative_to(folder):
        raise FlowError(f"{folder / name} leads out of the folder, so nothing was changed. Export to another folder.")
    return folder / name


def _recorded(folder: Path) -> dict[str, str]:
    """The digest of each file that the last export wrote."""
    path = _inside(folder, RECORD)
    try:
        record = json.loads(path.read_bytes()) if path.exists() else {"version": VERSION, "files": {}}
    except ValueError:
        record = None
    match record:
        case {"version": version, "files": dict(digests)} if version == VERSION:
            return digests
    raise FlowError(f"{path} is damaged, or from a later cteflow-nb. Nothing was changed. Export to another folder.")
