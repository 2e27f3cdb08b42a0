"""`design`: JupyterLab, on a notebook that shows the designer with no click."""

import json
import os
import tempfile
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path

from cteflow_nb.cli import inputs
from cteflow_nb.cli.console import DB_VARIABLE, Console
from cteflow_nb.cli.exits import Exit, failing_as, misuse
from cteflow_nb.errors import FlowError
from cteflow_nb.flow import Flow, homes
from cteflow_nb.formats import files

_CELL_ID = _EXTENSION = "cteflow-design"


def design(given: Namespace, console: Console) -> None:
    if find_spec("jupyterlab") is None:
        raise misuse('design needs JupyterLab. Install it beside cteflow-nb: pip install "jupyterlab>=4.2".')
    with failing_as(Exit.USAGE):
        path = homes._flow_path(given.file)
    if any(
        not Path(file).expanduser().is_file() for file in [*(t[1] for t in given.tables or ()), *(given.steps or ())]
    ):
        raise misuse("the notebook reads --table and --steps itself, so each must be a file that is there.")
    # A mistake is told here, and not in a browser.
    if path.exists() and inputs.text(str(path)).strip():
        inputs.flow(given)
    else:
        inputs.own_steps(given)
        inputs.set_variables(given, [Flow()])
    with inputs.database(given, console, needed=False):
        place = inputs.target(given)
    source, notebook = _cell(given, path, place), path.with_name(f"{path.stem}.designer.ipynb")
    with failing_as(Exit.FAILED):
        _save(notebook, source)
    if place and "://" in place:  # the kernel inherits it, so that no file and no argument holds a password
        os.environ[DB_VARIABLE] = place
    console.note(f"Opening {notebook}. Each edit is saved to {path.name}. Ctrl-C stops JupyterLab.")
    _launch(given, notebook, source)


def _cell(given: Namespace, path: Path, place: str | None) -> str:
    def whole(file: str) -> str:
        return repr(str(files.resolved(file)))

    settings = inputs.settings(given)
    keywords = "".join(f", {name}={value!r}" for name, value in settings.items())
    is_url = bool(place and "://" in place)
    lines = ["# cteflow design rewrites this cell. Put your own code in others."]
    lines += ["import os"] * is_url + ["import runpy"] * bool(given.steps) + ["import cteflow_nb as cf"]
    lines += [f"runpy.run_path({whole(file)})" for file in given.steps or ()]
    if place == inputs.DEMO:
        lines += ["db = cf.demo()", *([f"db.timeout = {settings['timeout']}"] if "timeout" in settings else [])]
    elif place:
        where = f'os.environ["{DB_VARIABLE}"]' if is_url else whole(place) if inputs.is_file(place) else repr(place)
        lines += [f"db = cf.connect({where}{keywords})"]
    for name, file, options in inputs.tables(given):
        lines += [f"db.register({name!r}, {whole(file)}{f', **{options!r}' if options else ''})"]
    lines += [f"designer = cf.Designer({path.name!r}{', db' if place else ''})", "flow = designer.flow"]
    lines += [f"flow.variables[{name!r}] = {value!r}" for name, value in given.variables or ()]
    return "\n".join([*lines, "designer"])


def _save(path: Path, source: str) -> None:
    """Put the cell first in the notebook, and keep the others that it has."""
    import nbformat

    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    try:
        notebook = (
            nbformat.read(path, 4) if path.exists() else nbformat.v4.new_notebook(metadata={"kernelspec": kernel})
        )
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise FlowError(f"{path} is not a notebook. Move it away, and a new one will be made.") from None
    cell = nbformat.v4.new_code_cell(source, id=_CELL_ID, metadata={"jupyter": {"source_hidden": True}})
    notebook.cells = [cell, *(other for other in notebook.cells if other.get("id") != _CELL_ID)]
    with files.replacing(path) as file:
        file.write(nbformat.writes(notebook).encode())


def _launch(given: Namespace, notebook: Path, source: str) -> None:
    from jupyterlab.labapp import LabApp

    with tempfile.TemporaryDirectory(prefix="cteflow-") as scratch:
        static = Path(scratch, "extensions", _EXTENSION, "static")
        static.mkdir(parents=True)
        build = {"_build": {"load": "static/entry.js", "extension": "./extension"}}
        (static.parent / "package.json").write_text(
            json.dumps({"name": _EXTENSION, "version": "1.0.0", "jupyterlab": build})
        )
        script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
        launch = json.dumps({"path": notebook.name, "source": source})
        (static / "entry.js").write_text(f"((LAUNCH) => {{\n{script}}})({launch});\n")
        flags = [
            f"--ServerApp.root_dir={notebook.parent}",
            f"--LabApp.extra_labextensions_path={static.parents[1]}",
            f"--LabApp.workspaces_dir={Path(scratch, 'workspaces')}",  # the user's own tabs stay as they are
            "-y",
            *["--ServerApp.log_level=ERROR"] * given.quiet,
            *["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
            *["--no-browser"] * given.no_browser,
            *[f"--port={given.port}"] * (given.port is not None),
        ]
        LabApp.launch_instance([*flags, *given.lab])
