"""`cteflow design`, from the shell to an edit in the file."""

import os
import signal
import subprocess

from tests.support.designer import DesignerPage, eventually
from tests.support.postgres import PASSWORD, free_port
from tests.support.shell import COMMAND, ROOT, saved

QUIET = ["--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]


def test_the_designer_opens_with_no_click_previews_and_saves(browser, tmp_path, postgres_url):
    file, log, port = saved(file=tmp_path / "my flow.yaml"), tmp_path / "log", free_port()
    places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(tmp_path / name) for name in places} | {"PYTHONPATH": str(ROOT)}
    words = ["design", file, "--db", postgres_url, "--var", "top=2", "--no-browser", "--port", str(port), "--", *QUIET]
    with log.open("w") as written:
        process = subprocess.Popen([*COMMAND, *words], env=environment, stderr=written)
    try:
        eventually(lambda: "paste one of these" in log.read_text())
        address = next(word for word in log.read_text().split() if word.startswith(f"http://127.0.0.1:{port}/"))
        with browser.new_page(viewport={"width": 1280, "height": 900}) as page:
            page.set_default_timeout(60_000)
            page.goto(address)
            d = DesignerPage(page, 0)
            d.select("q")
            d.button("Preview").click()
            eventually(lambda: [row[-1] for row in d.rows()], ["1", "2"])
            d.select("out")
            d.keys.press("Delete")
            eventually(lambda: "type: output" in file.read_text(), False)
    finally:
        process.send_signal(signal.SIGTERM)
        code = process.wait(60)
    assert code == 0
    assert PASSWORD not in log.read_text() + (tmp_path / "my flow.designer.ipynb").read_text()
