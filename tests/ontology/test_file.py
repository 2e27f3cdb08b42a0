"""Reading and checking an ontology file."""

import pytest

import cteflow_nb as cf
from tests.ontology.helpers import DEALER, node, text


def problems(yaml):
    return cf.Ontology.from_yaml(yaml).validate()


def test_a_sound_file_has_no_problem_and_keeps_its_text():
    ontology = cf.Ontology.from_yaml(DEALER)
    assert (ontology.validate(), ontology.to_yaml()) == ([], DEALER)
    assert (ontology.labels, ontology.edge_types) == (["Customer", "Car"], ["OWNS"])


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("    id_field: external_id\n    er_fields: [cpf, email]", "    er_fields: [cpf, email]", 3, "id_field: this is missing"),
        ("source: clean/shop", "source: raw.shop", 4, "Write clean/shop"),
        ("er_fields: [cpf, email]", "er_field: [cpf, email]", 8, 'Did you mean "er_fields"'),
        ("name, cpf, email]", "name, cpf, emial]", 8, '"email" is not among the properties. Did you mean "emial"'),
        ("{cpf: TAX_ID}", "{cpf: TAX_ID, name: contract}", 15, "Did you mean {contract: name}"),
        ("{contract: alnum}", "{contract: alnun}", 16, 'Did you mean "alnum"'),
        ("{contract: alnum}", "{contrat: alnum}", 16, 'Did you mean "contract"'),
        ("{contract: alnum}", "[alnum]", 16, "must be a mapping"),
        ("[colour]", "[price]", 27, '"price" is not among the properties'),
        ("{label: Customer,", "{label: Costumer,", 32, 'Did you mean "Customer"'),
        ("match_field: cpf", "match_field: name", 32, '"name" does not identify a Customer'),
        ("match_field: cpf", "match_field: [cpf, email]", 32, "each field needs one column"),
        ("match_field: cpf", "match_field: cpf, join_key: id", 32, "not both"),
        ("match_field: cpf, ", "", 32, "this is missing"),
        ("match_field: plate", "join_key: vin", 33, "that of Car is external_id"),
        ("match_field: plate", "connector_instance: x, match_field: plate", 33, 'no source of the instance "x"'),
        ("type: OWNS", "type: CAR", 30, 'would both be the table "car"'),
        ("source: clean/insurer", "source: clean/registry", 24, "line 18 reads the same records"),
        ("    connector: postgres\n", "    Label: Client\n", 5, "given twice"),
        ('version: "1"', "x-cteflow: {phone_region: Brazil}", 1, "two letters"),
    ],
)  # fmt: skip
def test_a_mistake_is_named_with_its_line(old, new, line, words):
    found = problems(DEALER.replace(old, new, 1))
    assert any(one.line == line and one.severity == "error" and words in str(one) for one in found), found
    assert all(str(one).startswith(f"line {one.line}") for one in found)


def test_every_problem_is_given_at_once_and_refuses_the_resolution():
    broken = DEALER.replace("alnum", "x").replace("[colour]", "[x]").replace("clean/shop", "shop")
    assert [one.line for one in problems(broken)] == [4, 16, 27]
    with pytest.raises(cf.FlowError) as refusal:
        cf.Ontology.from_yaml(broken, cf.connect()).resolve()
    assert {4, 16, 27} <= {one.line for one in refusal.value.problems}


def test_sources_need_a_chain_of_identifiers_and_islands_are_named():
    payroll, mailing, erp = node("payroll", "badge"), node("mailing", "email"), node("erp", "badge", "EMAIL")
    assert problems(text(payroll, mailing, erp)) == []
    (problem,) = problems(text(payroll, mailing, node("gate", "badge")))
    assert (problem.node, problem.severity) == ("P", "error")
    assert "2 islands that share no identifier: clean/payroll and clean/gate (badge); clean/mailing (email)" in problem.message  # fmt: skip
    assert problems(text(node("one"), node("two"))) == []


def test_display_keys_are_ignored_and_a_timeline_is_kept_and_reported():
    ontology = cf.Ontology.from_yaml(text(node("a", display_tier=1, display_color="#f00")) + "timeline: [{at: seen}]\n")
    assert [(one.field, one.severity) for one in ontology.validate()] == [("timeline", "warning")]
    assert "unused" in ontology.validate()[0].message
    assert ontology.timeline == [{"at": "seen"}]


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([node("a", "telefone")], "normalizers: {telefone: phone}"),
        ([node("a", "doc", normalizers={"doc": "cpf"}), node("b", "doc")], "as text here, and as cpf for clean/a"),
        ([node("a", "cpf"), node("b")], "join no other P"),
        ([node("a", display_field="id")], "this is ignored"),
        ([node("a", owner="sales")], "is not known"),
    ],
)
def test_what_is_likely_a_slip_is_a_warning(nodes, words):
    (problem,) = problems(text(*nodes))
    assert problem.severity == "warning"
    assert words in problem.message


@pytest.mark.parametrize(
    ("yaml", "words"),
    [
        ("", "this is no ontology"),
        ("people.yaml", "Ontology.load"),
        ("nodes: [", "this is not YAML"),
        ("cte_nodes: [{id: a}]", "a flow, not an ontology"),
        ("nodes: !!python/name:os.system x", "is refused"),
        ("nodes: [" + "{}," * 1001 + "]", "1,000 nodes at most"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_no_ontology_is_refused(yaml, words):
    with pytest.raises(cf.FlowError, match=words):
        cf.Ontology.from_yaml(yaml)


def test_a_file_as_people_save_it_is_the_same_ontology(tmp_path):
    typed = DEALER.replace("er_fields: [plate]", "ER_Fields: plate").replace("clean/shop", "Clean/shop ")
    (tmp_path / "o.yml").write_bytes(typed.replace("\n", "\r\n").encode("utf-8-sig"))
    loaded = cf.Ontology.load(tmp_path / "o.yml")
    assert (loaded.validate(), repr(loaded.show())) == ([], repr(cf.Ontology.from_yaml(DEALER).show()))


def test_tables_and_columns_are_checked_in_the_database(dealer):
    broken = DEALER.replace("clean/insurer", "clean/insurers").replace("owner_cpf", "ownr_cpf")
    table, column = cf.Ontology.from_yaml(broken, dealer.db).validate()
    assert (table.line, column.line) == (24, 32)
    assert 'Did you mean "insurer"' in table.message
    assert 'Did you mean "owner_cpf"' in column.message
