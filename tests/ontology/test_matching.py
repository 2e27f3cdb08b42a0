"""Which records are one entity."""

import random

import networkx as nx
import pandas as pd
import pytest

import cteflow_nb as cf
from cteflow_nb.ontology import workshop
from tests.ontology.helpers import clusters, node, plain, resolved, said, table, text

# For each rule: spellings of one value, the key that they share, and a value that is another.
SPELLINGS = {
    "cpf": (["012.345.678-90", " 01234567890", "012 345 678 90"], "01234567890", "1234567890"),
    "cnpj": (["12.abc.345/01de-35", "12ABC34501DE35"], "12ABC34501DE35", "12.XYZ.345/01DE-35"),
    "email": (["Zé+a+b@Example.com ", "ZÉ@example.com"], "zé@example.com", "z.e@example.com"),
    "phone": (["(11) 98765-4321", "+55 11 987654321", "011 98765 4321"], "+5511987654321", "(21) 98765-4321"),
    "digits": (["RG 7.654-3", "76543"], "76543", "076543"),
    "alnum": (["Ç-12.3", "ç 123", "C\u0327_123"], "ç123", "c123"),
    "upper": ([" rua são joão", "RUA SÃO JOÃO"], "RUA SÃO JOÃO", "RUA SAO JOAO"),
    "title": (["école d'art-x", "ÉCOLE D'ART-X"], None, "ecole d'art-x"),
    "text": (["M-1É\xa0", "\t m-1é\r\n", "\ufeffM-1e\u0301"], "m-1é", "m1é"),
    "verbatim": ([" Ab%'", "Ab%'\t"], "Ab%'", "ab%'"),
}


def test_each_normalizer_joins_its_spellings_and_no_blanks(scratch):
    nodes = []
    for rule, (spellings, _, other) in SPELLINGS.items():
        table(
            scratch,
            f"t_{rule}",
            "id integer, v text",
            *enumerate([*spellings, other, "", "", " \t", " \t", None, None]),
        )
        by_name = node(f"t_{rule}", rule, label=rule, identifier_columns={rule: "v"})
        nodes += [by_name, node(f"t_{rule}", "v", label=f"declared_{rule}", normalizers={"v": rule})]
    graph = resolved(scratch.db, *nodes)
    for rule, (spellings, key, _) in SPELLINGS.items():
        alone = [[str(at)] for at in range(len(spellings), len(spellings) + 7)]
        expected = [list(map(str, range(len(spellings)))), *alone]
        assert clusters(graph, rule) == clusters(graph, f"declared_{rule}") == expected, rule
        (found,) = graph.explain((f"t_{rule}", 0), (f"t_{rule}", 1), label=rule)["key"]
        assert found == key or (rule == "title" and found.startswith("École D"))


def test_a_number_matches_its_text_whatever_its_type(scratch):
    table(scratch, "texts", "id text, cpf text, code text", ("a", "012.345.678-90", None), ("b", None, "70"))
    for kind in ("bigint", "double precision", "numeric(14, 2)"):
        table(scratch, "numbers", f"id {kind}, cpf {kind}, code {kind}", (1, 1234567890, 7), (2, None, 70))
        graph = resolved(scratch.db, node("texts", "cpf", "code"), node("numbers", "cpf", "code"))
        assert clusters(graph) == [["1", "a"], ["2", "b"]], kind
    assert len(graph.find(1234567890)) == 1


def test_phones_take_the_default_region_and_what_is_no_number_matches_nothing(scratch):
    table(scratch, "a", "id integer, phone text", (1, "020 7946 0018"), (2, "+44 20 7946 0018"), (3, "n/a"), (4, "n/a"))
    graph = resolved(scratch.db, node("a", "phone"), phone_region="gb")
    assert clusters(graph) == [["1", "2"], ["3"], ["4"]]
    assert '1 value is no telephone number, such as "n/a"' in said(graph)


def test_equal_values_of_other_identifiers_labels_and_id_spaces_do_not_join(scratch):
    table(scratch, "north", "id integer, a text, b text", (1, "x", "y"), (2, "y", "x"))
    table(scratch, "south", "id integer, a text, b text", (1, None, None))
    north, south = (node(name, "a", "b", connector="crm", connector_instance=name) for name in ("north", "south"))
    graph = resolved(scratch.db, north, south, node("north", "a", label="Q"), node("north", label="R"), node("south", label="R"))  # fmt: skip
    assert graph.labels == {"P": 3, "Q": 2, "R": 3}
    assert graph.to_networkx().number_of_nodes() == 8
    assert resolved(scratch.db, north, south | {"connector_instance": "north"}).labels == {"P": 3}
    assert resolved(scratch.db, *(node("north", connector_instance=name) for name in "ab")).labels == {"P": 4}


def test_what_joins_strangers_is_reported(scratch):
    rows = [("N/A", "111", None, 1.0), ("N/A", "222", None, 2.0), ("a", "***.***.***-25", "(11) 99999-9999", 2.0**60), ("b", "pending 25", "11 999999999", None)]  # fmt: skip
    table(scratch, "a", "id text, cpf text, phone text, card double precision", *rows)
    graph = resolved(scratch.db, node("a", "cpf", "phone", "card"))
    assert plain(graph.shared(), "identifier", "value") == [("cpf", "25"), ("id", "N/A"), ("phone", "+5511999999999")]
    assert '"card" holds floats too large to be exact' in said(graph)
    assert resolved(scratch.db, node("a", more=["cpf"]), exclude={"id": ["N/A"]}).labels == {"P": 4}


def test_equal_values_of_other_types_match_and_do_not_conflict(scratch):
    table(scratch, "a", "id integer, born date, fee numeric(38, 0), rate numeric(4, 2), cpf bigint", (1, "1990-01-02", None, "1.50", 0), (2, None, 7, None, 0))  # fmt: skip
    table(scratch, "b", "id integer, born timestamp, fee numeric(10, 2), rate numeric(5, 1)", (1, "1990-01-02 00:00:00", "19.99", "1.5"))  # fmt: skip
    graph = resolved(scratch.db, node("a", "born", "cpf", more=["fee", "rate"]), node("b", "born", more=["fee", "rate"]), exclude={"cpf": [0]})  # fmt: skip
    assert plain(graph.entities("P", where={"id": pd.Series([1, 2])}), "fee") == [("19.99",), ("7",)]
    assert graph.conflicts("P").empty
    assert len(graph.find(pd.Timestamp("1990-01-02"))) == 1


def test_rows_of_one_id_are_one_record_and_rows_of_none_are_kept_apart(scratch):
    table(scratch, "a", "id text, k text", ("1", "x"), ("1", "y"), ("2", "y"), (None, "p"), (" ", "q"), (None, "x"))
    graph = resolved(scratch.db, node("a", "k"))
    assert sorted(sorted(keys) for _, keys in graph.records("P").groupby("entity_id")["k"]) == [["p"], ["q"], ["x", "x", "y", "y"]]  # fmt: skip
    assert "3 rows have none" in said(graph)


def test_a_value_that_too_many_share_is_reported_and_can_be_excluded(scratch):
    rows = [(at, "Front.Desk@example.com", "000.000.000-00" if at < 2 else None) for at in range(21)]
    table(scratch, "a", "id integer, email text, cpf text", *rows, *[(99, "one@example.com", None)] * 30)
    ontology = cf.Ontology.from_yaml(text(node("a", "email", "cpf")) + "x-cteflow: {exclude: {cpf: 00000000000}}", scratch.db)  # fmt: skip
    with pytest.warns(cf.FlowWarning, match='"front.desk@example.com" by 21 records'):
        assert ontology.resolve().labels == {"P": 2}
    assert plain(resolved(scratch.db, node("a", "email", "cpf")).shared()) == [("P", "email", "front.desk@example.com", 21), ("P", "cpf", "00000000000", 2)]  # fmt: skip
    assert resolved(scratch.db, node("a", "email"), shared_limit=21).shared().empty
    ontology.exclude("email", " FRONT.DESK@example.com")
    graph = ontology.resolve()
    assert graph.labels == {"P": 22}
    assert graph.entities("P")["email"][0] == "Front.Desk@example.com"
    ontology.exclude("emial", "x")
    assert 'Did you mean "email"' in str(ontology.validate()[0])


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (["x", "111.222.333-00"], "looks like a CPF"),
        (["52998224725"], "looks like a CPF"),
        (["11222333000181"], "looks like a CNPJ"),
        (["11.222.333/0001-00"], "looks like a CNPJ"),
        (["12345678901", "12345678902"], ""),
    ],
)
def test_text_that_looks_like_a_tax_number_gets_a_warning(values, words):
    db = cf.connect()
    db.register("a", pd.DataFrame({"id": range(len(values)), "document": values}))
    told = said(resolved(db, node("a", "document")))
    assert words in told if words else not told


def test_entities_are_the_connected_components_that_networkx_finds(scratch):
    """Forty random cases at a time: sparse and dense, with repeated ids, blanks and three spellings."""
    chance, nodes, rows, expected = random.Random(8), [], {"x": [], "y": []}, {}
    for case in range(40):
        size, links = chance.choice([1, 5, 40, 150]), nx.Graph()
        values = max(1, round(size * chance.uniform(0.3, 3)))
        for source, names in (("x", "ab"), ("y", "bc")):
            for _ in range(chance.randrange(size + 1)):
                record = f"{case}{source}{chance.randrange(size * 4)}"
                keys = [f"k{case}-{chance.randrange(values)}" if chance.random() < 0.7 else None for _ in names]
                links.add_node(record)
                links.add_edges_from((record, (name, key)) for name, key in zip(names, keys, strict=True) if key)
                spelled = [chance.choice([key, key.upper(), f" {key} "]) if key else chance.choice([None, "", " "]) for key in keys]  # fmt: skip
                rows[source].append((record, *spelled))
        expected[case] = [
            sorted(one for one in part if isinstance(one, str)) for part in nx.connected_components(links)
        ]
    for source, names in (("x", "ab"), ("y", "bc")):
        chance.shuffle(rows[source])
        table(scratch, source, f"id text, {names[0]} text, {names[1]} text", *rows[source])
        nodes.append(node(source, *names))
    found = [sorted(set(ids)) for ids in clusters(resolved(scratch.db, *nodes))]
    assert sorted(found) == sorted(part for parts in expected.values() for part in parts)
    assert max(map(len, found)) > 50


def test_a_long_chain_takes_few_passes(scratch, monkeypatch):
    table(scratch, "a", "id integer, x integer, y integer")
    scratch.run("INSERT INTO clean.a SELECT n, n - n % 2, n + n % 2 FROM generate_series(1, 20000) AS g (n)")
    made, make = [], workshop.Workshop.make
    monkeypatch.setattr(workshop.Workshop, "make", lambda self, hint, sql: made.append(hint) or make(self, hint, sql))
    assert resolved(scratch.db, node("a", "x", "y")).labels == {"P": 1}
    assert 5 < made.count("least") < 40
