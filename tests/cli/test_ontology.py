"""`cteflow ontology`."""

from pathlib import Path

from tests.ontology.helpers import DEALER, DEALER_ROWS, node, text
from tests.support.postgres import execute


def test_a_file_is_checked_saved_applied_refreshed_and_rolled_back(cteflow, url, monkeypatch):
    monkeypatch.setenv("CTEFLOW_DB", url)
    execute(url, DEALER_ROWS)
    Path("one.yaml").write_text(DEALER)
    Path("two.yaml").write_text(DEALER.replace("[cpf, email]", "[cpf]"))
    assert cteflow("ontology", "validate", "one.yaml").out == "one.yaml: ok\n"
    assert cteflow("ontology", "save", "one.yaml", "--note", "first", "--json").json["version"] == 1
    assert cteflow("ontology", "refresh").code == 4
    assert "Customer: 2 entities from 5 rows" in cteflow("ontology", "apply", "--version", 1).err
    applied = cteflow("ontology", "apply", "two.yaml", "--json").json
    assert (applied["version"], applied["entities"], applied["unresolved"]) == (
        2,
        {"Customer": 3, "Car": 2},
        {"OWNS": 1},
    )
    execute(url, "DELETE FROM clean.shop WHERE external_id = 3")
    assert cteflow("ontology", "refresh", "--json").json["entities"]["Customer"] == 2
    assert cteflow("ontology", "rollback", "-q").err == ""
    assert execute(url, "SELECT count(*) FROM ontology.customer") == [(1,)]
    assert [line.split()[:2] for line in cteflow("ontology", "versions").out.splitlines()] == [["1", "active"], ["2", "superseded"]]  # fmt: skip


def test_files_and_flows_are_sources_and_advice_fits_a_shell(cteflow):
    Path("a.csv").write_text("id,email\n1,none\n2,NONE\n")
    Path("b.yaml").write_text(
        "cte_nodes: [{id: b, type: custom, params: {custom_sql: \"SELECT 1 AS id, 'x' AS email\"}}]"
    )
    Path("o.yaml").write_text(text(node("a", "email"), node("b", "email")))
    words = "ontology", "apply", "o.yaml", "--table", "a.csv", "--flow", "b.yaml"
    assert "needs a database" in cteflow(*words).err
    assert "exclude it: --exclude email='none'" in cteflow(*words, "--db", "new.duckdb").err
    assert cteflow(*words, "--db", "new.duckdb", "--exclude", "email=none", "--json").json["entities"] == {"P": 3}


def test_mistakes_have_their_lines_and_exit_codes(cteflow):
    Path("o.yaml").write_text(DEALER.replace("alnum", "alnun") + "timeline: {a: b}\n")
    ran = cteflow("ontology", "validate", "o.yaml", "--json")
    assert (ran.code, [(one["line"], one["severity"]) for one in ran.json["found"]]) == (1, [(16, "error"), (34, "warning")])  # fmt: skip
    assert cteflow("ontology", "apply", "o.yaml", "--db", ":memory:").code == 1
    assert cteflow("ontology", "validate", "-", stdin=b"nodes: [").code == 1
    for words in (["apply"], ["apply", "--version", "1", "--phone-region", "US"], ["validate", "o.yaml", "--phone-region", "x"], []):  # fmt: skip
        assert cteflow("ontology", *words).code == 2
