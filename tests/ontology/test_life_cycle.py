"""Ids over time, and versions."""

import gc
import hashlib
import random
import threading
import uuid

import pandas as pd
import pytest

import cteflow_nb as cf
from cteflow_nb.ontology import store
from tests.ontology.helpers import DEALER, clusters, ids, node, plain, quietly, resolved, table, text
from tests.support.postgres import execute

PEOPLE = node("a", "x", "y")


def with_rows(scratch, *rows, **settings):
    table(scratch, "a", "id text, x text, y text", *rows)
    return resolved(scratch.db, PEOPLE, **settings)


def test_ids_and_values_depend_on_neither_row_order_nor_engine(scratch):
    rows = [(f"r{at % 17}", f"x{at % 13}" if at % 3 else None, f"y{at}") for at in range(22)]
    forward, backward = with_rows(scratch, *rows), with_rows(scratch, *reversed(rows), schema="apart")
    assert plain(forward.entities("P")) == plain(backward.entities("P"))
    other = cf.connect()
    other.register("a", pd.DataFrame(rows, columns=["id", "x", "y"]))
    assert ids(resolved(other, PEOPLE)) == ids(forward)


def test_an_id_is_the_hash_that_the_format_states():
    db = cf.connect()
    db.register("a", pd.DataFrame({"id": [7]}))
    made = hashlib.md5(b'["p", "a", "", "id"]=7').hexdigest()
    assert ids(resolved(db, node("a"))) == {"7": str(uuid.UUID(made))}


def test_ids_survive_new_data_and_merges_are_recorded(scratch):
    old = ids(with_rows(scratch, ("old", "1", None)))["old"]
    crowd = [(f"more{at}", "1", None) for at in range(12)] + [(f"young{at}", None, "2") for at in range(15)]
    second = ids(with_rows(scratch, ("old", "1", None), *crowd))
    young = second["young0"]
    assert second["old"] == second["more3"] == old != young

    merged = with_rows(scratch, ("old", "1", None), *crowd, ("bridge", "1", "2"))
    assert set(ids(merged).values()) == {old}
    assert plain(merged.merges(), "label", "entity_id", "merged_into") == [("P", young, old)]
    assert plain(merged.find(young), "entity_id") == [(old,)]

    split = with_rows(scratch, *crowd)  # the bridge is gone, and the record that the old id was made from
    assert (ids(split)["more0"], ids(split)["young0"], list(split.merges()["undone"])) == (old, young, [True])
    assert with_rows(scratch).labels == {"P": 0}
    assert ids(with_rows(scratch, *crowd)) == ids(split)


def test_a_record_that_comes_back_takes_no_id_from_an_entity_that_stayed(scratch):
    first = ids(with_rows(scratch, ("dead", "d", None), ("founder", "1", None)))
    with_rows(scratch, ("founder", "1", None), ("stays", "1", None), ("live", "2", None))
    before = ids(with_rows(scratch, ("stays", "1", None), ("live", "2", None)))
    graph = with_rows(
        scratch, ("founder", "other", None), ("stays", "1", None), ("live", "2", None), ("dead", "2", None)
    )
    after = ids(graph)
    assert (after["stays"], after["live"], after["dead"]) == (first["founder"], before["live"], before["live"])
    assert graph.labels == {"P": 3}
    assert plain(graph.find(first["founder"]), "id") == [("stays",)]
    assert ids(resolved(scratch.db, PEOPLE | {"connector_instance": "named later"})) == after


def test_no_two_entities_ever_have_one_id(scratch):
    chance, before = random.Random(3), {}
    for _ in range(8):
        rows = [(f"r{at}", f"x{chance.randrange(70)}", None) for at in range(60) if chance.random() < 0.7]
        graph = with_rows(scratch, *rows)
        groups = [[record for record, other, _ in rows if other == x] for x in {row[1] for row in rows}]
        assert clusters(graph) == sorted(map(sorted, groups))
        assert all(len(graph.find(id)) <= 1 for id in list(before.values())[:3])
        before = ids(graph)


def test_versions_are_saved_applied_refreshed_and_gone_back_to(scratch):
    table(scratch, "a", "id text, x text, y text", ("1", "p", "same"), ("2", "q", "same"))
    strict, loose = (cf.Ontology.from_yaml(text(one), scratch.db) for one in (node("a", "x"), PEOPLE))
    assert strict.versions().empty
    assert (strict.save("by x"), loose.save(), strict.save()) == (1, 2, 1)
    with pytest.raises(cf.FlowError, match="no version is active"):
        strict.refresh()
    first = strict.apply()
    assert loose.resolve().labels == {"P": 1}
    assert (strict.graph().version, strict.graph().labels) == (1, {"P": 2})
    assert (strict.apply(2).labels, first.labels) == ({"P": 1}, {"P": 2})
    assert plain(strict.versions(), "version", "state", "note") == [(1, "superseded", "by x"), (2, "active", "")]

    back = loose.rollback()
    assert (back.version, ids(back), len(back.merges())) == (1, ids(first), 1)
    scratch.run("INSERT INTO clean.a VALUES ('3', 'r', 'same')")
    assert scratch.run("SELECT count(*) FROM ontology.p") == [(2,)]
    assert cf.Ontology.stored(scratch.db).refresh().labels == {"P": 3}
    assert scratch.run("SELECT count(*) FROM ontology.p") == [(3,)]
    assert strict.apply(reset=True).merges().empty
    cf.Ontology.from_yaml(text(node("a", "y")), scratch.db).apply()
    assert strict.rollback().version == 1
    with pytest.raises(cf.FlowError, match="no version was active before 1"):
        strict.rollback()
    with pytest.raises(cf.FlowError, match="There are: 1, 2, 3"):
        strict.apply(4)


def test_a_version_keeps_its_settings_and_flows(scratch):
    flow = cf.Flow()
    rows = flow.custom("SELECT n AS id, 'same' AS x FROM generate_series(1, 3) AS g (n)")
    cf.Ontology.from_yaml(text(node("a", "x")), scratch.db, flows={"a": rows}, exclude={"x": ["SAME"]}).apply()
    rows.custom_sql = "SELECT 1 AS id, 'other' AS x"
    assert cf.Ontology.stored(scratch.db).refresh().labels == {"P": 3}


def tables(scratch):
    return sorted(scratch.run("SELECT table_name FROM information_schema.tables WHERE table_schema = 'ontology' OR table_name LIKE 'cteflow_work%'"))  # fmt: skip


def test_a_failed_apply_leaves_the_active_graph_whole(dealer, scratch):
    before, there = plain(dealer.apply().entities("Customer")), tables(scratch)
    scratch.run("CREATE TABLE ontology.drives (n integer)")
    failing = cf.Flow()
    failing.custom(
        "SELECT CAST(name AS integer) AS external_id, 'p' AS plate, 'c' AS colour, 1 AS year FROM clean.shop"
    )
    early, late = cf.Ontology.from_yaml(DEALER, dealer.db, flows={"insurer": failing}), cf.Ontology.from_yaml(DEALER.replace("OWNS", "DRIVES"), dealer.db)  # fmt: skip
    for ontology, words in ((early, "line 24.*could not be read"), (late, "has drives already")):
        with pytest.raises(cf.FlowError, match=words):
            ontology.apply(reset=True)
    scratch.run("DROP TABLE ontology.drives")
    assert (plain(dealer.graph().entities("Customer")), tables(scratch)) == (before, there)
    assert plain(dealer.versions(), "version", "state") == [(1, "active")]


def test_old_graphs_are_dropped_once_nothing_holds_them(dealer, scratch):
    held = dealer.resolve()
    dealer.resolve(), dealer.resolve()
    count = len(tables(scratch))
    dealer.resolve()
    assert (len(tables(scratch)), len(held.entities("Car"))) == (count, 2)
    store.HELD.clear()  # as in another process
    gc.collect()
    dealer.resolve()
    assert len(tables(scratch)) < count
    with pytest.raises(cf.FlowError, match="later graphs have replaced this one"):
        held.entities("Car")


def test_two_applies_at_once_take_turns(dealer):
    threads = [threading.Thread(target=dealer.apply) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (list(dealer.versions()["version"]), dealer.graph().labels) == ([1], {"Customer": 2, "Car": 2})


def test_a_store_of_a_later_release_is_left_alone(dealer, scratch):
    scratch.run("CREATE SCHEMA ontology; CREATE TABLE ontology.cteflow2_ontology_graphs (n integer)")
    with pytest.raises(cf.FlowError, match="newer cteflow-nb"):
        dealer.apply()


def test_on_postgresql_grants_and_dependent_views_last_and_a_reader_is_told_why_it_cannot_resolve(server):
    with server.database() as url, cf.connect(url) as db:
        execute(url, "CREATE SCHEMA clean; CREATE TABLE clean.a AS SELECT 1 AS id, 'x' AS x, 'y' AS y")
        execute(url, "CREATE ROLE ontology_reader LOGIN PASSWORD 'r'; GRANT USAGE ON SCHEMA clean TO ontology_reader")
        narrow, wide, other = (cf.Ontology.from_yaml(text(one), db) for one in (node("a", "x"), PEOPLE, node("a", "y")))
        with cf.connect(server.url(url.rpartition("/")[2], "ontology_reader:r")) as reader:
            with pytest.raises(cf.FlowError, match="cannot create one there"):
                cf.Ontology.from_yaml(text(PEOPLE), reader).resolve()
            narrow.apply()
            execute(
                url, "GRANT USAGE ON SCHEMA ontology TO ontology_reader; GRANT SELECT ON ontology.p TO ontology_reader"
            )
            execute(url, "CREATE VIEW public.report AS SELECT x FROM ontology.p")
            wide.apply()
            with pytest.raises(cf.FlowError, match="view report depends on view ontology"):
                other.apply()
            execute(url, "DROP VIEW public.report")
            quietly(other.apply)
            assert plain(cf.Flow(db=reader).table("p", schema="ontology").to_pandas(), "y") == [("y",)]
