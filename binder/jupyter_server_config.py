"""Jupyter's server reads this when `start` runs it. Binder gives the command, so no flag can say these things."""

from pathlib import Path

config = get_config()  # noqa: F821
config.ServerApp.root_dir = str(Path(__file__).resolve().parents[1] / "notebooks")
config.JupyterNotebookApp.default_url = "/lab"  # the command is `jupyter notebook`
