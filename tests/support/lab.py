"""Real JupyterLab in Chromium, with a second line to the notebook's kernel for checking what the page did."""

import ast
import json
import os
import secrets
import shutil
import subprocess
import sys
import urllib.request
import uuid

import nbformat
import yaml
from jupyter_client import BlockingKernelClient

from tests.support.designer import PATIENCE, DesignerPage, eventually
from tests.support.postgres import free_port

WINDOW = {"width": 1280, "height": 1000}
EMPTY = """
import os, ipywidgets
ipywidgets.Widget.close_all()
os.chdir({folder!r})
get_ipython().reset()
"""


def launch_chromium(playwright):
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is not installed: run `make test`, or set CHROMIUM to its path"
    return playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


def open_tab(browser, size=WINDOW, scale=1):
    """A page that shares no storage with any other."""
    page = browser.new_page(viewport=size, device_scale_factor=scale)
    page.set_default_timeout(PATIENCE * 1000)
    return page


class Lab:
    def __init__(self, folder, *flags):
        self.folder, self.port, self.token = folder, free_port(), secrets.token_hex(16)
        self.root = folder / "work"
        self.root.mkdir()
        places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        options = {
            "ServerApp.ip": "127.0.0.1",
            "ServerApp.port": self.port,
            "ServerApp.root_dir": self.root,
            "IdentityProvider.token": self.token,
            "LabApp.news_url": None,
            "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
            "LabApp.extension_manager": "readonly",
            "LabApp.expose_app_in_browser": True,
            "JupyterNotebookApp.expose_app_in_browser": True,
        }
        settings = folder / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
        settings.mkdir(parents=True)
        (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
        with (folder / "lab.log").open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", *flags]
                + [f"--{name}={value}" for name, value in options.items()],
                env=os.environ | {name: str(folder / name) for name in places},
                stdout=log,
                stderr=log,
            )
        eventually(self._is_up)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def api(self, place, method="GET", **body):
        headers, content = {"Authorization": f"token {self.token}"}, json.dumps(body).encode() if body else None
        request = urllib.request.Request(f"{self.url}/api/{place}", content, headers, method=method)
        with urllib.request.urlopen(request) as answer:
            return json.loads(answer.read() or "null")

    def _is_up(self):
        assert self.process.poll() is None, (self.folder / "lab.log").read_text()
        try:
            return bool(self.api("status"))
        except OSError:
            return False

    def close(self):
        self.process.terminate()
        self.process.wait(30)


class Notebook:
    """A notebook in a folder of its own, opened with every cell run."""

    def __init__(self, lab, page):
        self.lab, self.page, self.name, self.client = lab, page, uuid.uuid4().hex[:8], None
        self.folder = lab.root / self.name
        self.folder.mkdir()

    def follower(self):
        """The next test's notebook, which takes over this one's tab, and its kernel, emptied."""
        other = Notebook(self.lab, self.page)
        if self.client:
            self.python(run=EMPTY.format(folder=str(other.folder)))
            self.lab.api(f"sessions/{self._session()['id']}", "PATCH", path=f"{other.name}/test.ipynb")
            other.client, self.client = self.client, None
        return other

    def open(self, *cells, app="lab"):
        self.run(*cells, app=app)
        return self.designer()

    def run(self, *cells, app="lab"):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in cells])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / "test.ipynb")
        if app == "lab" and self.page.url.startswith(f"{self.lab.url}/lab/"):
            self.command("docmanager:open", path=f"{self.name}/test.ipynb")
            self._await_kernel(self.page)
        else:
            self.visit(self.page, app)
        self.command("notebook:run-all-cells")
        if not self.client:
            self.client, kernel = BlockingKernelClient(), self._session()["kernel"]["id"]
            self.client.load_connection_file(self.lab.folder / f"JUPYTER_RUNTIME_DIR/kernel-{kernel}.json")
            self.client.start_channels(iopub=False)

    def visit(self, page, app="lab"):
        place = f"lab/workspaces/{uuid.uuid4().hex}/tree" if app == "lab" else "notebooks"
        page.goto(f"{self.lab.url}/{place}/{self.name}/test.ipynb?token={self.lab.token}")
        self._await_kernel(page)
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")

    def _await_kernel(self, page):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        page.wait_for_function(f"{kernel}?.status === 'idle'", polling=50)

    def _session(self):
        return next(session for session in self.lab.api("sessions") if session["path"].startswith(self.name))

    def command(self, name, **arguments):
        self.page.evaluate(
            "([name, args]) => jupyterapp.commands.execute(name, args).then(() => {})", [name, arguments]
        )

    def append(self, source):
        """Run a new last cell."""
        self.page.evaluate(
            """source => {
                const { content } = jupyterapp.shell.currentWidget;
                content.model.sharedModel.addCell({ cell_type: "code", source });
                content.activeCellIndex = content.widgets.length - 1;
            }""",
            source,
        )
        self.command("notebook:run-cell")

    def reload(self):
        self.page.reload()
        self._await_kernel(self.page)

    def restart(self):
        self.lab.api(f"kernels/{self._session()['kernel']['id']}/restart", "POST")

    def designer(self, number=0):
        return DesignerPage(self.page, number)

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f"body[data-jp-theme-name='JupyterLab {name}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def python(self, expression="None", run=""):
        """Run code in the notebook's kernel, and return the value of an expression that is a literal."""
        asked, reply = {"value": f"repr(({expression}))"}, None
        while not reply or reply["content"]["status"] == "aborted":  # as all is that waits when a cell fails
            reply = self.client.execute(run, user_expressions=asked, reply=True, timeout=PATIENCE)
        assert reply["content"]["status"] == "ok", reply["content"]
        value = reply["content"]["user_expressions"]["value"]
        assert value["status"] == "ok", value
        return ast.literal_eval(ast.literal_eval(value["data"]["text/plain"]))

    def saved(self, flow="flow"):
        """The flow as its file would have it."""
        return yaml.safe_load(self.python(f"{flow}.to_yaml()"))

    def layout(self):
        return self.saved().get("x-cteflow", {})

    def places(self):
        return {node["id"]: (node["position"]["x"], node["position"]["y"]) for node in self.saved()["cte_nodes"]}

    def sources(self, flow="flow"):
        return {node["id"]: node["sources"] for node in self.saved(flow)["cte_nodes"]}

    def expect(self, expression, expected):
        eventually(lambda: self.python(expression), expected)

    def leave(self):
        """Close the notebook unsaved, and forget the designer's preferences: the tab is then fit for another."""
        assert self.page.locator(".jp-Dialog").all_inner_texts() == [], "Close the dialog, or mark the test own_tab"
        self.page.mouse.move(0, 0)
        self.page.evaluate("[...jupyterapp.shell.widgets('main')].forEach(widget => widget.dispose())")
        self.page.wait_for_selector(".cf-designer", state="detached")
        self.page.evaluate("localStorage.clear()")
        self.page.set_viewport_size(WINDOW)
        self.page.context.clear_permissions()

    def close(self):
        if self.client:
            self.client.stop_channels()
            self.lab.api(f"sessions/{self._session()['id']}", "DELETE")
