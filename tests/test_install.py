"""An installed copy runs the main job away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
JOB = """
from pathlib import Path
import cteflow_nb as cf

designer = cf.Designer("job.yaml", cf.demo())
designer.flow.telematics("inputs").join(designer.flow.business("objects"), on="device_id").output("t")
static = Path(cf.__file__).parent / "designer" / "static"
assert Path.cwd() in static.parents
assert "cf-designer" in designer.get_state()["_esm"] and "cf-designer" in designer.get_state()["_css"]
assert all("cytoscape" in (static / name).read_text() for name in ("LICENSES.txt", "designer.js"))
assert "macro cteflow_key" in (designer.flow.to_dbt("project") / "macros" / "cteflow.sql").read_text()
assert (static.parents[1] / "cli" / "design.js").is_file()
print(cf.load("job.yaml", cf.demo()).to_csv("job.csv"))
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_main_job(tmp_path, source):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    subprocess.run([*PIP, "install", "--no-deps", "--target", tmp_path / "site", requirement], check=True)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run([sys.executable, "-c", JOB], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.strip() == str(8 * 24 * 60 * 2), done.stderr
    command = [tmp_path / "site" / "bin" / "cteflow", "run", "job.yaml", "--db", "demo"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.startswith(f"Wrote {8 * 24 * 60 * 2:,} rows"), done.stderr
