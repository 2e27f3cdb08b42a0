"""Cells that the tests open."""

import json

BUILD = """
import cteflow_nb as cf
d = cf.Designer({path}, cf.demo(hours=1))
flow = d.flow
if not len(flow):
    flow.telematics("states", id="src").filter("device_id > 1", id="kept").custom("SELECT * FROM kept", id="last")
d
"""
IN_MEMORY, IN_FILE = BUILD.format(path="None"), BUILD.format(path="'flow.yaml'")
CHAIN = [("kept", "last"), ("src", "kept")]

HEAD = "import cteflow_nb as cf\nflow = cf.Flow(db=cf.connect())\n"
NUMBERS = (
    HEAD
    + """\
flow.custom("SELECT n FROM generate_series(1, 12345) AS g (n)", id="numbers")
flow["numbers"].custom("SELECT n FROM numbers WHERE n <= 10", id="few").filter("n > 7", id="big", label="Big ones")
d = cf.Designer(flow)
d
"""
)


def placed(**places):
    """A cell with unconnected steps at these places."""
    nodes = [
        {"id": name, "type": "custom", "position": {"x": x, "y": y}, "params": {"custom_sql": "SELECT 1 AS n"}}
        for name, (x, y) in places.items()
    ]
    text = json.dumps({"version": 2, "cte_nodes": nodes, "output_node_id": nodes[0]["id"]})
    return f"import cteflow_nb as cf\nflow = cf.Flow.from_yaml({text!r})\ncf.Designer(flow)"
