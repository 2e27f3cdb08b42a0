"""Flows that live in a file. One kernel has one flow for each file, so that its views never overwrite each other."""

from pathlib import Path
from weakref import WeakValueDictionary

from cteflow_nb.errors import FlowError, warn
from cteflow_nb.flow.flow import Flow
from cteflow_nb.formats import yaml_write
from cteflow_nb.formats.files import PathLike, resolved

_OPEN: WeakValueDictionary[Path, Flow] = WeakValueDictionary()


def _flow_path(path: PathLike) -> Path:
    found = resolved(path)
    if found.suffix.lower() not in (".yaml", ".yml"):
        raise FlowError("a flow's file name must end in .yaml or .yml.")
    return found


def open_home(path: PathLike) -> Flow:
    """The flow that is saved to this file at each edit. The file is made if it is missing."""
    home = _flow_path(path)
    flow = _OPEN.get(home)
    # A file that was deleted starts a new flow, unless that would drop edits that could not be saved.
    if flow is None or not (home.exists() or flow._state.save_error):
        if flow is not None:
            flow._state.home = None
            flow._state.notify()
        flow = Flow(home.stem)
        flow._state.home = flow._state.file(home)
        if home.exists():
            for message in flow._state.reload():
                warn(message)
            flow._state.history.past.clear()
        else:
            flow._state.home.save(yaml_write.write(flow._state.document))
        _OPEN[home] = flow
    elif flow._state.save_error:
        flow._state.save()
    elif flow._state.file(home).edited_elsewhere():
        for message in flow._state.reload():
            warn(message)
    return flow


def save_as(flow: Flow, path: PathLike) -> None:
    state, home = flow._state, _flow_path(path)
    with state.lock:
        if _OPEN.get(home, flow) is not flow or (home.exists() and home not in state.files):
            raise FlowError(f"{home.name} holds another flow. Choose another name.")
        notice = state.file(home).save(state.writer.write(state.document))
        if state.home:
            _OPEN.pop(state.home.path, None)
        _OPEN[home], state.home, state.save_error = flow, state.file(home), None
        state.notices += filter(None, [notice])
        state.notify()
