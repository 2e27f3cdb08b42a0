"""The rows that a designer keeps, their age, and what makes it forget them."""

import time
from types import SimpleNamespace

import pandas as pd
import pytest

import cteflow_nb as cf
from cteflow_nb.designer import previews
from cteflow_nb.steps import STEPS, Step, step
from tests.canvas.page import Refused


@pytest.fixture
def seen(scratch, show):
    """A page that has previewed `big` when it had the rows 2 and 3. Since then, the table has gained a 4."""
    scratch.run("CREATE TABLE t AS SELECT 1 AS n UNION ALL SELECT 2 UNION ALL SELECT 3")
    flow = cf.Flow(db=scratch.db)
    flow.variable("least", 1)
    flow.table("t", id="t0").filter("n > {least}", id="big")
    page = show(flow).checked()
    assert numbers(page.preview(node="big")) == [2, 3]
    scratch.run("INSERT INTO t VALUES (4)")
    return page


def numbers(answer):
    return answer and sorted(int(row[0]) for row in answer["rows"])


def test_rows_come_back_with_no_query_whenever_a_step_is_as_it_was(seen):
    flow = seen.flow
    assert seen.recall(node="t0") is None
    assert numbers(seen.preview(node="t0")) == [1, 2, 3, 4]
    flow["big"].set(label="Big", colour="red")
    flow["big"].filter("n > 2")
    seen.move(nodes={"big": [500, 500]}, notes={})
    assert numbers(seen.recall(node="big")) == [2, 3]
    for edit in (
        lambda: flow["big"].set(dynamic_conditions=["n > 2"]),
        lambda: flow["big"].set(disabled=True),
        lambda: flow["t0"].set(columns=["n"]),
        lambda: flow.variable("least", 2),
        lambda: setattr(flow, "timezone", "Asia/Tokyo"),
    ):
        edit()
        assert seen.recall(node="big") is None
        flow.undo()
        assert numbers(seen.recall(node="big")) == [2, 3]
    assert sorted(flow.preview("big")["n"]) == sorted(flow.to_pandas("big")["n"]) == [2, 3, 4]
    assert numbers(seen.preview(node="big")) == numbers(seen.recall(node="big")) == [2, 3, 4]


def test_a_refresh_a_write_a_frame_and_a_new_connection_each_drop_the_rows(seen):
    flow, db = seen.flow, seen.flow.db
    other = cf.Flow(db=db)
    other.custom("SELECT 1 AS n").output("elsewhere")
    other.write(dry_run=True)
    assert seen.recall(node="big")
    for change in (
        seen.refresh,
        other.write,
        lambda: db.register("mine", pd.DataFrame({"a": [1]})),
        lambda: (seen.close_connection(), setattr(flow, "db", db)),
    ):
        seen.preview(node="big")
        epoch = seen.status["epoch"]
        change()
        seen.until(lambda: seen.status["epoch"] > epoch)  # noqa: B023
        assert seen.recall(node="big") is None


def test_a_dropped_column_fails_the_next_preview_and_is_marked_on_refresh(seen, scratch):
    scratch.run("ALTER TABLE t RENAME n TO m")
    with pytest.raises(Refused, match='there is no column "n"'):
        seen.preview(node="big")
    assert seen.recall(node="big") is None
    seen.refresh()
    assert 'there is no column "n"' in seen.checked().cards["big"]["problems"][0]["message"]


def test_result_follows_the_page_and_warns_unless_its_rows_were_just_fetched(seen, monkeypatch):
    def result(words):
        with pytest.warns(cf.FlowWarning, match=words):
            return sorted(seen.designer.result["n"])

    seen.recall(node="big")
    mine = seen.designer.result
    mine["n"] = 0
    assert sorted(seen.designer.result["n"]) == [2, 3]
    seen.preview(node="t0")
    seen.recall(node="big")
    assert result(r"rows of big are from \d+ s ago.*flow\['big'\].preview\(\)") == [2, 3]
    seen.preview(node="big")
    assert sorted(seen.designer.result["n"]) == [2, 3, 4]
    later = time.time() + 600
    monkeypatch.setattr(previews, "time", SimpleNamespace(time=lambda: later))
    assert seen.recall(node="big")["age"] >= 600
    assert result("10 minutes ago") == [2, 3, 4]
    seen.flow.variable("least", 3)
    assert result("before a change") == [2, 3, 4]


def test_a_step_type_that_is_defined_again_has_no_rows_yet(duck, show):
    def define(number):
        @step("constant", inputs=0)
        class Constant(Step):
            def select(self, build):
                return f"SELECT {number} AS n"

    try:
        define(1)
        page = show(cf.Flow(db=duck).constant(id="one").flow)
        page.preview(node="one")
        define(2)
        assert page.recall(node="one") is None
    finally:
        page.designer.close()
        del STEPS["constant"]


def test_the_rows_that_were_shown_longest_ago_make_room(duck, show, monkeypatch):
    monkeypatch.setattr(previews, "MOST_BYTES", 1_000_000)
    flow = cf.Flow(db=duck)
    for name, size in {"a": 400_000, "b": 400_000, "c": 400_000, "huge": 2_000_000}.items():
        flow.custom(f"SELECT repeat('x', {size})", id=name)
    page = show(flow)
    page.preview(node="a")
    page.preview(node="b")
    page.recall(node="a")
    page.preview(node="c")
    page.preview(node="huge")
    assert [node.id for node in flow if page.recall(node=node.id)] == ["a", "c"]
