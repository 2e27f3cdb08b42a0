"""Flows' files for the command line, and the command as a process."""

import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "cteflow_nb"]
NUMBERS = "SELECT n FROM generate_series(1, {top}) AS g (n)"


def saved(sql=NUMBERS, file="flow.yaml", table="t", mode="overwrite", **more):
    """A flow of one query and its Output, with the variable `top`, which is 3."""
    nodes = [
        {"id": "q", "type": "custom", "params": {"custom_sql": sql}},
        {"id": "out", "type": "output", "sources": ["q"], "params": {"table_name": table, "write_mode": mode}},
    ]
    own = {"version": 1, "variables": {"top": 3}}
    flow = {"version": 2, "name": "nightly", "cte_nodes": nodes, "x-cteflow": own, **more}
    Path(file).write_text(yaml.safe_dump(flow), encoding="utf-8")
    return file
