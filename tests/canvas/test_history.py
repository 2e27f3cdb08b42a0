import random

import pytest

import cteflow_nb as cf
from cteflow_nb.designer.arranging import Arranging
from cteflow_nb.designer.edits import Edits
from tests.canvas.flows import speeds
from tests.canvas.page import KINDS, Refused, ids
from tests.support.rows import refusal

TYPES = (
    "telematics",
    "table",
    "sql",
    "filter",
    "arithmetic",
    "resample",
    "custom",
    "output",
    "window",
    "union",
    "check",
)
TIDY = ("all", "selection", "apart", "grid", "across", "down", "left", "centre", "right", "top", "middle", "bottom")


def start():
    flow = cf.Flow()
    source, fast = speeds(flow)
    joined = fast.join(flow.business("labels"), on="fast.device_id = labels.device_id", id="j")
    flow.custom("SELECT * FROM j, src", joined, source).output("t")
    return cf.Flow.from_yaml(flow.to_yaml())


def edits(page, chance):
    """Each command that edits, with a function that makes up its arguments."""

    def one(items):
        return chance.choice(sorted(items) or ["gone"])

    def some(items, most):
        return chance.sample(sorted(items), min(len(items), chance.randint(0, most)))

    def picked(most=3):
        return ids(*some(page.cards, most), containers=some(page.containers, 1), annotations=some(page.annotations, 1))

    def at():
        return [chance.uniform(-300, 900), chance.uniform(-300, 600)]

    def setting():
        fields = {"dynamic_conditions": [f"{source}.speed > {chance.randint(0, 9)}"], "custom_sql": f"TABLE {source}"}
        known = {key: value for key, value in fields.items() if key in page.cards.get(target, {}).get("values", ())}
        field, value = chance.choice([("label", one("xyz")), ("description", "a\nb"), *known.items(), *known.items()])
        return {"node": target, "field": field, "value": value, "merge": merge}

    node, merge = one(page.cards), chance.choice([None, None, "typing"])
    source, target = chance.choice(
        [(s, key) for key, card in page.cards.items() for s in card["sources"]] or [(node, node)]
    )
    ends = chance.choice([{}, {"after": node}, {"before": node}, {"after": source, "before": target}])
    what = chance.choice([{"type": one(TYPES)}, {"type": "filter"}, {"table": ["public", "trips"]}])
    return {
        "add": lambda: {"at": at(), "exact": chance.random() < 0.5, **what, **ends},
        "connect": lambda: {"source": node, "target": one(page.cards)},
        "insert": lambda: {"node": node, "source": source, "target": target},
        "disconnect": lambda: {"edges": [[source, target]]},
        "remove": lambda: {"ids": picked(2), "heal": chance.random() < 0.7},
        "swap": lambda: {"node": target},
        "switch": lambda: {"ids": picked(), "disabled": chance.random() < 0.5},
        "set": setting,
        "set_flow": lambda: {"field": one(["name", "timezone"]), "value": one(["UTC", "Asia/Tokyo"]), "merge": merge},
        "choose_result": lambda: {"node": node},
        "paste": lambda: {"at": at(), "content": page.copy(ids=picked())},
        "duplicate": lambda: {"ids": picked()},
        "revert": lambda: next(({"node": key, "number": old["number"]} for key in page.cards for old in page.versions(node=key)), {"node": node, "number": 0}),
        "convert": lambda: {"node": node, "type": one(TYPES)},
        "paste_sql": lambda: {"at": at(), "content": "WITH fast AS (TABLE src) SELECT 1 FROM fast"},
        "rename_node": lambda: {"node": node, "to": one(["first", "Second one", "3"])},
        "set_schedule": lambda: {"name": "cron", "value": one(["", "0 * * * *", "@weekly"])},
        "declare": lambda: {"name": one("uv"), "type": "integer", "default": one("123"), "choices": []},
        "undeclare": lambda: {"name": one([variable["name"] for variable in page.status["variables"]])},
        "import": lambda: {"content": start().to_yaml()},
        "move": lambda: {
            "nodes": {key: at() for key in some(page.cards, 2)},
            "notes": {key: at() for key in some(page.annotations, 1)},
            "merge": merge,
            "into": chance.choice([None, [None], [one(page.containers)]]),
        },
        "tidy": lambda: {"action": one(TIDY), "ids": picked(5), "title": "Tidy"},
        "colour": lambda: {"ids": picked(), "colour": one(["", "red", "blue"])},
        "group": lambda: {"ids": picked(), "merge": merge},
        "ungroup": lambda: {"ids": picked()},
        "assign": lambda: {"nodes": some(page.cards, 2), "container": chance.choice([None, one(page.containers)])},
        "set_container": lambda: {"id": one(page.containers), "changes": chance.choice([{"label": "no"}, {"collapsed": True}])},
        "annotate": lambda: {"kind": one(["note", "highlight"]), "box": [*at(), *at()], "merge": merge},
        "set_annotation": lambda: {"id": one(page.annotations), "changes": chance.choice([{"text": "007\n"}, {"width": 9}])},
    }  # fmt: skip


def every_edit():
    commands = {name[3:] for name in (*dir(Edits), *dir(Arranging)) if name[:3] == "do_"}
    return commands - {"copy", "build", "versions", "set_variable"} | {"convert", "import", "paste_sql", "rename_node"}


def picture(page):
    cards = {key: card | {"problems": []} for key, card in page.cards.items()}  # a check may be under way
    return repr(page.flow._state.document), cards, page.containers, page.annotations


def test_any_edits_undone_restore_the_document_and_redone_give_it_back(show):
    effective = set()
    for seed in range(12):
        chance, page = random.Random(seed), show(start())
        pictures = [picture(page)]
        for _ in range(50):
            command, arguments = chance.choice(list(edits(page, chance).items()))
            revision = page.status["revision"]
            try:
                page.ask(command, **arguments())
            except Refused:
                assert picture(page) == pictures[-1], (seed, command)
            if page.status["revision"] != revision:
                effective.add(command)
                pictures[page.history()["done"] :] = [picture(page)]
            assert picture(page) == pictures[-1], (seed, command)
        text = page.flow.to_yaml()
        assert cf.Flow.from_yaml(text).to_yaml() == text, seed
        late = show(page.checked().flow).checked()
        assert [getattr(late, kind) for kind in KINDS] == [getattr(page, kind) for kind in KINDS], seed
        assert "could not be checked" not in str(page.status["problem"]), seed
        for steps, expected in [*((-1, old) for old in pictures[-2::-1]), *((1, new) for new in pictures[1:])]:
            page.travel(steps=steps)
            assert picture(page) == expected, seed
    assert effective == every_edit()


def test_the_history_names_each_step_and_travels_to_any(show):
    page = show(start())
    page.flow["fast"].label = "Quick"
    page.switch(ids=ids("fast"), disabled=True)
    page.group(ids=ids("src", "fast"), merge="g")
    page.remove(ids=ids("j", "labels"))
    page.travel(steps=-3)
    assert page.titles() == ["Rename Quick", "Disable Quick", "Group Group 1", "Delete 2 steps"]
    assert (page.history()["done"], page.status["undo"], page.status["redo"]) == (1, "Rename Quick", "Disable Quick")
    page.travel(steps=2)
    assert (len(page.cards), len(page.containers)) == (6, 1)
    page.colour(ids=ids("src"), colour="red")
    assert page.titles()[2:] == ["Group Group 1", "Colour src"]


def test_the_first_move_in_a_flow_that_was_laid_out_names_only_what_moved(show):
    page = show(cf.Flow())
    speeds(page.flow)
    page.move(nodes={"src": [0, 300]}, notes={})
    assert (page.status["undo"], page.places()["fast"]) == ("Move src", (220, 0))


def test_typing_is_one_step_and_none_if_it_ends_where_it_began(show):
    page = show(start())
    for label in ("Q", "Qu"):
        page.set(node="fast", field="label", value=label, merge="typing")
    assert page.titles() == ["Rename Qu"]
    page.set(node="fast", field="label", value="", merge="typing")
    assert page.titles() == []


def test_a_locked_flow_refuses_every_edit_from_the_page(show):
    chance, page, refused = random.Random(0), show(start()), set()
    page.group(ids=ids("src"), merge="g")
    page.annotate(kind="note", box=[0, 0, 99, 99], merge="n")
    page.set(node="fast", field="dynamic_conditions", value=["true"])
    page.declare(name="u", type="text", default="", choices=[])
    page.lock(locked=True)
    before = picture(page)
    for _ in range(15):
        for command, arguments in edits(page, chance).items():
            try:
                page.ask(command, **arguments()) if command not in refused else None
            except Refused as error:
                refused |= {command} if "locked" in str(error) else set()
    assert (refused, picture(page), page.status["locked"]) == (every_edit(), before, True)
    with pytest.raises(Refused, match="locked"):
        page.travel(steps=-1)


def test_a_locked_flow_refuses_edits_from_python_but_runs_and_stays_locked_in_its_file(duck):
    flow = cf.Flow(db=duck)
    source, fast = speeds(flow)
    flow.locked = True
    for edit in (flow.undo, source.filter, lambda: flow.remove(fast), lambda: fast.set(colour="red")):
        assert "flow.locked = False" in str(refusal(edit))
    assert (speeds(flow), len(flow.to_pandas())) == ((source, fast), 3)
    assert cf.Flow.from_yaml(flow.to_yaml()).locked
    flow.locked = False
    assert flow.undo()
    assert ("fast" in flow, flow.locked) == (False, False)
