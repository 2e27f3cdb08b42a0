"""What a resolved graph gives."""

import datetime as dt

import pandas as pd
import pytest

import cteflow_nb as cf
from tests.ontology.helpers import node, plain, resolved, said, table


def test_spellings_of_a_cpf_are_one_person_whose_car_has_the_properties_of_both_sources(dealer):
    graph = dealer.resolve()
    people, cars = graph.entities("Customer"), graph.entities("car")
    assert list(people) == ["entity_id", "external_id", "name", "cpf", "email", "TAX_ID", "contract"]
    assert plain(people.drop(columns="entity_id")) == [
        ("1", "First Buyer", "529.982.247-25", "One+offers@Example.com", "52998224725", "C-10"),
        ("3", "Other Buyer", "", None, None, None),
    ]
    assert plain(cars, "plate", "vin", "colour", "year") == [("ABC1D23", "VIN1", "silver", 2021), ("XYZ9K88", "VIN2", None, None)]  # fmt: skip
    person, car = people["entity_id"][0], cars["entity_id"][0]
    assert plain(graph.edges("OWNS")) == [("Customer", person, "Car", car, 1)]
    assert plain(graph.unresolved("OWNS")) == [("clean/registry", "blank", "resolved", "2", None, "XYZ9K88")]
    assert (graph.edge_types, graph.unresolved_counts) == ({"OWNS": 1}, {"OWNS": 1})
    assert "Customer: 2 entities from 5 rows" in repr(graph)
    network = graph.to_networkx()
    assert list(network.edges(data=True)) == [(person, car, {"type": "OWNS", "row_count": 1})]
    assert network.nodes[cars["entity_id"][1]] == {"label": "Car", "external_id": 2, "plate": "XYZ9K88", "vin": "VIN2", "model": "Van"}  # fmt: skip
    assert plain(graph.entities("Car", where={"colour": ["silver", "red"], "year": 2021}), "vin") == [("VIN1",)]
    assert plain(graph.entities("Car", where={"colour": None}, limit=5), "vin") == [("VIN2",)]
    assert graph.entities("Car", where={"year": 2020.6}).empty
    with pytest.raises(cf.FlowError, match='Did you mean "Customer"'):
        graph.entities("Costumer")


def test_each_value_has_its_source_and_only_real_disagreements_conflict(dealer):
    graph = dealer.resolve()
    person = graph.find("C10")["entity_id"][0]
    names = graph.values("Customer", person).query("property == 'name'")
    assert plain(names, "value", "source", "record_id", "chosen", "conflict") == [
        ("First Buyer", "clean/shop", "1", True, True),
        ("FIRST B.", "clean/loans", "L7", False, True),
        (" ", "clean/shop", "2", False, False),
    ]
    assert set(graph.conflicts("Customer")["property"]) == {"name"}
    assert graph.conflicts("Car").empty


def test_find_takes_an_identifier_as_it_is_typed_and_explain_gives_the_chain(dealer):
    graph = dealer.resolve()
    person = graph.entities("Customer")["entity_id"][0]
    for typed, by in [("529982247-25", "cpf"), (" ONE+x@example.com", "email"), ("CPF 529.982.247-25", "cpf"), ("c.10", "contract"), ("L8", "external_id"), (person.upper(), "entity_id")]:  # fmt: skip
        assert plain(graph.find(typed), "label", "entity_id", "matched_by") == [("Customer", person, by)]
    assert plain(graph.find("Abc1d23", "Car", identifier="plate"), "colour") == [("silver",)]
    assert all(graph.find(typed).empty for typed in ("", " ", None, "x' OR 'a' = 'a", "52998224725@example.com"))
    assert plain(graph.explain(("clean/shop", 2), ("loans", "L8"))) == [
        ("clean/shop", "2", "one@example.com", "email", "one@example.com", "One+offers@Example.com", "clean/shop", "1"),
        ("clean/shop", "1", "529.982.247-25", "cpf", "52998224725", "52998224725", "clean/loans", "L7"),
        ("clean/loans", "L7", "C-10", "contract", "c10", "c 10", "clean/loans", "L8"),
    ]
    assert list(graph.explain("one@example.com", "C10")["identifier"]) == ["cpf"]
    with pytest.raises(cf.FlowError, match="different entities"):
        graph.explain(("shop", 1), ("shop", 3))


def test_values_keep_their_types_and_none_is_rounded_to_fit_another_source(scratch):
    table(scratch, "a", "id integer, k text, big bigint, mixed integer, day date, entity_id text, unset text", (10, "x", 2**53 + 1, 1, None, "own", None), (9, "x", None, 2, "2026-01-31", None, None))  # fmt: skip
    table(scratch, "b", "id integer, k text, big double precision, mixed real, unset integer", (1, "y", 0.5, 0.1, 7))
    more = ["big", "mixed", "unset"]
    graph = resolved(scratch.db, node("a", "k", more=[*more, "day", "entity_id"]), node("b", "k", more=more))
    assert plain(graph.entities("P"), "id", *more, "day", "entity_id_2") == [
        (9, str(2**53 + 1), 2.0, None, dt.date(2026, 1, 31), "own"),
        (1, "0.5", 0.1, 7, None, None),
    ]


def test_json_arrays_and_odd_names_pass_through(scratch):
    table(scratch, '"Odd ""t"""', 'id integer, "k; --" text, doc json, tags text[], "$1 %s" text', (1, "x", '{"a": 1}', None, "'"))  # fmt: skip
    scratch.run("""UPDATE clean."Odd ""t\""" SET tags = ARRAY['p', 'q']""")
    label, source, more = 'It\'s "P"', 'Odd "t"', ["doc", "tags", "$1 %s"]
    end = {"label": label, "join_key": "id"}
    edge = {"type": "IS 'IT'", "source": f"clean/{source}", "from": end, "to": dict(end), "properties": more}
    graph = resolved(scratch.db, node(source, "k; --", label=label, more=more), edges=[edge])
    assert plain(graph.entities(label), *more) == [({"a": 1}, ["p", "q"], "'")]
    assert plain(graph.edges("IS 'IT'"), *more) == [('{"a": 1}', ["p", "q"], "'")]
    assert len(graph.values(label)) == 5
    assert graph.to_networkx().number_of_edges() == 1


def test_the_first_field_that_really_resolves_wins_and_the_rest_are_listed(scratch):
    table(scratch, "p", "id text, cpf text, email text", ("a", "1", "a@x"), ("b", "2", "b@x"))
    table(scratch, "c", "id integer", (7,))
    rows = [("1", "b@x", 7), ("999", "B@x", 7), (None, "b@x", 7), ("999", None, 7), ("1", None, 8), ("", " ", 7)]
    table(scratch, "signed", "tax text, mail text, contract integer", *rows)
    start = {"label": "P", "match_field": ["cpf", "email"], "source_column": ["tax", "mail"]}
    edge = {"type": "SIGNED", "source": "clean/signed", "from": start, "to": {"label": "C", "join_key": "contract"}}
    graph = resolved(scratch.db, node("p", "cpf", "email"), node("c", label="C"), edges=[edge])
    names = dict(plain(graph.entities("P"), "entity_id", "id"))
    assert sorted((names[one], count) for one, count in plain(graph.edges("SIGNED"), "from_id", "row_count")) == [("a", 1), ("b", 2)]  # fmt: skip
    assert plain(graph.unresolved("SIGNED"), "from_end", "to_end", "tax") == [("blank", "resolved", ""), ("no match", "resolved", "999"), ("resolved", "no match", "1")]  # fmt: skip
    assert "2 rows name no one entity" in said(graph)


def test_find_prefers_a_records_id_to_the_digits_in_it(scratch):
    table(scratch, "a", "id text, digits text", ("L7", None), ("other", "7"))
    graph = resolved(scratch.db, node("a", "digits"))
    assert (plain(graph.find("L7"), "id"), plain(graph.find("XY7"), "id")) == ([("L7",)], [])


def test_a_join_key_looks_in_the_nearest_id_space_and_never_guesses(scratch):
    for name in ("north", "south", "orders"):
        table(scratch, name, "id integer, boss integer, place text", (1, 2, name), (2, None, name))
    nodes = [node(name, more=["place"], connector_instance=name) for name in ("north", "south")]

    def bosses(source, order_instance="other", edge_instance=None, **end):
        order = node("orders", label="O", connector_instance=order_instance)
        start, finish = (
            {"label": "O", "join_key": "id"},
            {"label": "P", "join_key": "id", "source_column": "boss", **end},
        )
        graph = resolved(scratch.db, *nodes, order, edges=[{"type": "E", "source": f"clean/{source}", "from": start, "to": finish, "connector_instance": edge_instance}])  # fmt: skip
        places = dict(plain(graph.entities("P"), "entity_id", "place"))
        return [places[id] for id in graph.edges("E")["to_id"]] or sorted(graph.unresolved("E")["to_end"])

    assert bosses("south") == bosses("orders", "south") == bosses("orders", connector_instance="south") == ["south"]
    assert bosses("orders", edge_instance="north") == ["north"]
    assert bosses("orders") == ["ambiguous", "blank"]


def test_a_source_may_be_a_frame_or_a_flow_and_flows_read_the_result(scratch):
    db = scratch.db
    db.register("leads", pd.DataFrame({"id": [1, 2], "email": ["a@x", "b@x"]}))
    cleaning = cf.Flow(db=db, timezone="Asia/Tokyo")
    cleaning.custom("SELECT 7 AS id, 'A' || '@x' AS email, CAST(TIMESTAMPTZ '2026-01-01 20:00+00' AS date) AS day")
    graph = resolved(db, node("leads", "email"), node("tidy", "email", more=["day"]), flows={"clean/tidy": cleaning})
    assert plain(graph.entities("P"), "email", "day") == [("a@x", dt.date(2026, 1, 2)), ("b@x", None)]
    flow = cf.Flow(db=db)
    counted = flow.table("P", schema="ontology").join(flow.table("p_records", schema="ontology"), on="entity_id")
    assert sorted(plain(counted.to_pandas(), "email", "source")) == [("a@x", "clean/leads"), ("a@x", "clean/tidy"), ("b@x", "clean/leads")]  # fmt: skip
    assert db.tables()["ontology"] == ["p", "p_records"]

    table(scratch, "leads", "id integer, email text")
    assert "the table clean.leads is read, not the frame" in said(empty := resolved(db, node("leads", "email")))
    assert empty.entities("P").empty
    db.register("clean/leads", pd.DataFrame({"id": [1], "email": ["a@x"]}))
    assert resolved(db, node("leads", "email")).labels == {"P": 1}
