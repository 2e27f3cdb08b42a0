"""What the canvas saves under x-cteflow."""

import pytest
import yaml

import cteflow_nb as cf
from tests.canvas.flows import speeds
from tests.canvas.page import Refused, ids
from tests.support.rows import DATA

TEXT = (DATA / "canvas.yaml").read_text(encoding="utf-8")


def test_all_that_is_drawn_is_saved_and_opens_again(show, tmp_path):
    page = show(tmp_path / "flow.yaml")
    speeds(page.flow)
    page.colour(ids=ids("src"), colour="green")
    page.switch(ids=ids("fast"), disabled=True)
    box = page.group(ids=ids("src", "fast"), merge="g")
    page.set_container(id=box, changes={"label": "NO", "collapsed": True})
    page.set_annotation(id=page.annotate(kind="note", box=[1, 2, 300, 4], merge="n"), changes={"text": "a: b\n# c"})
    page.annotate(kind="highlight", box=[5, 6, 70, 80], merge="h")
    page.lock(locked=True)
    text = (tmp_path / "flow.yaml").read_text()
    assert yaml.safe_load(text)["x-cteflow"] == {
        "version": 1,
        "locked": True,
        "nodes": {"src": {"colour": "green"}, "fast": {"disabled": True}},
        "containers": [{"id": box, "label": "NO", "members": ["src", "fast"], "collapsed": True}],
        "notes": [{"id": "note_1", "text": "a: b\n# c", "x": 1, "y": 2, "width": 300, "height": 40}],
        "highlights": [{"id": "highlight_1", "label": "", "x": 5, "y": 6, "width": 70, "height": 80}],
    }
    again = show(cf.Flow.from_yaml(text))
    assert (again.cards, again.containers, again.annotations) == (page.cards, page.containers, page.annotations)


def test_a_file_with_layout_and_unknown_keys_is_written_as_it_was_read():
    assert cf.Flow.from_yaml(TEXT).to_yaml() == TEXT


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("disabled: true", "Disabled: Yes"),
        ("colour: green", "color: GREEN"),
        ("members", "Members"),
        ("x: 15", "X: '15'"),
    ],
)
def test_layout_as_people_type_it_is_the_same(clean, typed):
    assert clean in TEXT
    assert cf.Flow.from_yaml(TEXT.replace(clean, typed)).to_yaml() == TEXT


@pytest.mark.parametrize(
    ("path", "broken", "words", "left"),
    [
        ("cte_nodes 1 position", {"x": "left", "y": 0}, "position of fast", {"x": 220, "y": 0}),
        ("viewport", {"x": 0, "y": 0, "zoom": 0}, "viewport", None),
        ("viewport", {"x": "wide", "y": 0, "zoom": 1}, "viewport", None),
        ("viewport", [1, 2], "viewport", None),
        ("x-cteflow", ["a"], "not a mapping", None),
        ("x-cteflow locked", "perhaps", "neither true nor false", None),
        ("x-cteflow nodes", ["fast"], "not a mapping by id", None),
        ("x-cteflow nodes fast", "off", "not a mapping", None),
        ("x-cteflow nodes gone", {"disabled": True}, "name no node", None),
        ("x-cteflow nodes fast disabled", [1], "neither true nor false", None),
        ("x-cteflow nodes src colour", "mauve", "not a colour", None),
        ("x-cteflow nodes fast lost_inputs", ["a"], "lost_inputs", None),
        ("x-cteflow containers", 7, "not a mapping", None),
        ("x-cteflow containers 0 members", ["src", "gone"], '"gone" is not a node', ["src"]),
        ("x-cteflow containers 0 members", ["src", "src"], "in a container already", ["src"]),
        ("x-cteflow containers 0 members", [], "no members", None),
        ("x-cteflow containers 0 label", {"a": 1}, "not text", ""),
        ("x-cteflow containers 0 collapsed", "half", "neither true nor false", None),
        ("x-cteflow notes 0", "text", "not a mapping", None),
        ("x-cteflow notes", {"first": {"text": "hi"}}, "not a list", None),
        ("x-cteflow notes 0 x", float("nan"), "x of the note", 0),
        ("x-cteflow notes 0 y", 1e300, "y of the note", -140),
        ("x-cteflow highlights 0 width", None, "width of the highlight", 200),
    ],
)
def test_an_unreadable_piece_is_reset_and_reported_and_the_flow_opens(show, path, broken, words, left):
    *keys, last = (int(key) if key.isdigit() else key for key in path.split())
    holder = data = yaml.safe_load(TEXT)
    for key in keys:
        holder = holder[key]
    holder[last] = broken
    with pytest.warns(cf.FlowWarning, match=words):
        page = show(cf.Flow.from_yaml(yaml.safe_dump(data)))
    (notice,) = page.status["notices"]
    assert (words in notice, set(page.cards)) == (True, {"src", "fast"})
    page.tidy(action="all", ids=ids(), title="Tidy")
    page.flow.undo()
    saved = yaml.safe_load(cf.Flow.from_yaml(page.export()).to_yaml())
    for key in (*keys, last):
        saved = saved[key] if isinstance(saved, list) else (saved or {}).get(key)
    assert saved == left


def test_a_file_is_copied_before_a_save_drops_its_unreadable_layout(show, tmp_path):
    broken = TEXT.replace("x: 15", "x: left")
    (tmp_path / "flow.yaml").write_text(broken, encoding="utf-8")
    with pytest.warns(cf.FlowWarning):
        page = show(tmp_path / "flow.yaml")
    page.colour(ids=ids("src"), colour="red")
    assert (tmp_path / "flow.yaml.bak").read_text(encoding="utf-8") == broken


def test_a_container_is_never_empty(show):
    page = show(cf.Flow.from_yaml(TEXT))
    with pytest.raises(Refused, match="select"):
        page.group(ids=ids(annotations=["note_1"]), merge="g")
    page.move(nodes={"src": [0, 500]}, notes={}, into=[None])
    page.remove(ids=ids("fast"))
    assert page.containers == {}


def test_half_a_character_from_the_page_is_saved_as_a_replacement_mark(show, tmp_path):
    page = show(tmp_path / "flow.yaml")
    page.set_flow(field="name", value="🚚 \ud83d", merge="typing")
    assert page.status["name"] == cf.load(tmp_path / "flow.yaml").name == "🚚 \ufffd"
