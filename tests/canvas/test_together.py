"""Several views of one flow, and what they cost."""

import gc
import re
import threading
import time
import weakref
from types import SimpleNamespace

import comm
import pytest

import cteflow_nb as cf
from cteflow_nb.designer import presence
from tests.canvas.flows import speeds
from tests.canvas.page import Page, ids, person
from tests.support.postgres import execute


def present(page):
    page.ping()
    return [someone["name"] for someone in page.status["people"]]


def test_views_stay_in_step_with_each_other_and_with_python(show):
    first = show(cf.Flow())
    pages = first, show(first.designer, "Bo"), show(first.flow, "Cy")
    speeds(first.flow)
    pages[2].move(nodes={"fast": [500, 40]}, notes={})
    assert [page.places() for page in pages] == [{"src": (0, 0), "fast": (500, 40)}] * 3
    pages[1].travel(steps=-2)
    assert [list(page.cards) for page in pages] == [["src"]] * 3


def test_a_person_is_shown_once_until_their_last_view_goes(show):
    ada = show(cf.Flow())
    bo, bo_again = show(ada.designer, "Bo"), show(ada.flow, "Bo")
    assert present(ada) == ["Ada", "Bo"]
    bo.leave()
    assert present(ada) == ["Ada", "Bo"]
    bo_again.designer.close()
    assert present(ada) == ["Ada"]


def test_a_view_that_falls_silent_in_company_is_dropped_until_it_speaks(show, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(presence, "time", clock)
    ada = show(cf.Flow())
    clock.monotonic = lambda: 1000  # alone, she had no need to speak
    bo = show(ada.flow, "Bo")
    assert present(bo) == ["Ada", "Bo"]
    clock.monotonic = lambda: 1100
    bo.here(person=person("Bo"))
    assert present(bo) == ["Bo"]
    ada.here(person=person("Ada"))
    assert present(bo) == ["Bo", "Ada"]


def chain(length):
    nodes = ["- {id: n0, type: telematics, params: {table_name: readings}}"]
    nodes += [f"- {{id: n{n}, type: filter, sources: [n{n - 1}], params: {{}}}}" for n in range(1, length)]
    return cf.Flow.from_yaml("\n".join(["cte_nodes:", *nodes]))


EDITS = {
    "set": {"node": "n1", "field": "dynamic_conditions", "value": ["speed > 1"]},
    "move": {"nodes": {"n2": [0, 300]}, "notes": {}},
    "add": {"type": "filter", "at": [0, 0], "after": "n25", "before": "n26"},
    "remove": {"ids": ids("n5")},
    "duplicate": {"ids": ids("n6")},
    "group": {"ids": ids("n7", "n8"), "merge": "g"},
    "disconnect": {"edges": [["n3", "n4"]]},
    "switch": {"ids": ids("n0"), "disabled": True},
    "travel": {"steps": -8},
}


def test_an_edits_messages_are_no_larger_in_a_larger_flow(show):
    def largest(length):
        page, sizes = show(chain(length)).checked(), {}
        for command, arguments in EDITS.items():
            page.messages.clear()
            page.ask(command, **arguments)
            page.checked()
            sizes[command] = max(len(re.sub(rb'"stamp": "[^"]*"|\d+', b"0", message)) for message in page.messages)
        return sizes

    small, large = largest(50), largest(1000)
    assert {command: size for command, size in large.items() if size > small[command]} == {}


def settled(measure, expected):
    """Threads end, and the server sees a connection close, a moment after the call that ends them."""
    deadline = time.monotonic() + 30
    while (found := measure()) != expected and time.monotonic() < deadline:
        time.sleep(0.05)
        gc.collect()
    return found


@pytest.mark.parametrize("own_connection", [False, True])
def test_fifty_designers_leave_no_comms_threads_or_connections(server, own_connection):
    comms, threads, flows = set(comm.get_comm_manager().comms), set(threading.enumerate()), []
    with server.database() as url, cf.connect(url) as db:
        for _ in range(50):
            page = Page(cf.Flow(db=None if own_connection else db))
            if own_connection:
                page.open(url=url)
            page.flow.custom("SELECT 1 AS n", id="one").custom("SELECT pg_sleep(600) FROM one", id="slow")
            assert page.preview(node="one")["rows"] == [["1"]]
            page.start("preview", node="slow")
            page.designer.close()
            flows.append(weakref.ref(page.flow))
        del page
        assert set(comm.get_comm_manager().comms) == comms
        assert settled(lambda: set(threading.enumerate()) - threads, set()) == set()
        assert settled(lambda: sum(flow() is not None for flow in flows), 0) == 0
        db.close()
        others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        assert settled(lambda: execute(url, others), [(0,)]) == [(0,)]
