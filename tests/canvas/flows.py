"""Flows for the canvas's tests. The speeds in `readings` are 10, 30, 50 and NULL for device 1, and 70 for device 2."""

import yaml

import cteflow_nb as cf

EVERY_SPEED = [None, 10, 30, 50, 70]


def speeds(flow):
    """src → fast, whose speeds are 30, 50 and 70."""
    source = flow.telematics("readings", columns=["device_id", "speed"], id="src")
    return source, source.filter("speed > 20", id="fast")


def drawn(places, edges=(), **own):
    """A flow of Custom SQL nodes at these places, with these keys under x-cteflow."""
    nodes = [{"id": key, "type": "custom", "position": {"x": x, "y": y}} for key, (x, y) in places.items()]
    links = [{"source": source, "target": target} for source, target in edges]
    return cf.Flow.from_yaml(yaml.safe_dump({"cte_nodes": nodes, "edges": links, "x-cteflow": own}))


def note(key, x, y, width=100, height=60):
    return {"id": key, "x": x, "y": y, "width": width, "height": height}
