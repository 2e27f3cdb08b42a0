import pytest

import cteflow_nb as cf
from tests.support.rows import places, refusal, rows


def test_a_message_says_where_what_and_what_to_do(flow):
    flow.telematics("readings").filter("sped > 1", id="too_fast")
    assert str(refusal(flow.preview)) == (
        'too_fast (Filter), condition 1: there is no column "sped". Did you mean "speed"?\n'
        "The input has: device_id, device_time, speed, note."
    )


def test_text_in_double_quotes_and_an_alias_read_too_soon_are_told_apart_from_a_slip(flow):
    source = flow.telematics("readings")
    for condition in ('note = "paid"', 'note IN ("paid", "due")'):
        assert "write it in single quotes: 'paid'." in str(refusal(source.filter(condition).preview))
    assert "read it in a later one" in str(refusal(source.arithmetic(kmh="speed / 100", mph="kmh / 1.6").preview))
    assert "a later one" not in str(refusal(source.arithmetic(day="CAST(date AS date)").preview))


def test_all_problems_come_at_once_each_at_its_field(flow):
    source = flow.telematics("readings", time_window_minutes="soon", id="source")
    kept = source.filter("sped > 1", "speed > 1", "nte = 'a'", start="31/01/2024", id="kept")
    more = kept.arithmetic({"a": "speed + nope", "": "1"}, id="more")
    more.resample("2 moons", group_by=["device"], speed="mode", id="buckets")
    flow.business("label", id="table")
    assert sorted(places(flow), key=str) == sorted(
        [
            ("source", "time_window_minutes", None),
            ("kept", "time_range_start", None),
            ("kept", "dynamic_conditions", 0),
            ("kept", "dynamic_conditions", 2),
            ("more", "expressions", 0),
            ("more", "expressions", 1),
            ("buckets", "interval", None),
            ("buckets", "aggregations", 0),
            ("buckets", "group_by", 0),
            ("table", "table_name", None),
        ],
        key=str,
    )


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("telematics", {"table_name"}),
        ("business", {"table_name"}),
        ("table", {"table_name"}),
        ("sql", {"sources", "join_condition"}),
        ("filter", {"sources"}),
        ("resample", {"sources", "interval", "aggregations"}),
        ("arithmetic", {"sources", "expressions"}),
        ("custom", {"custom_sql"}),
        ("output", {"sources", "table_name"}),
        ("filtre", {"type"}),
    ],
)
def test_a_blank_node_names_what_it_needs_and_still_exports(db, kind, fields):
    for connection in (db, None):
        flow = cf.Flow.from_yaml(f"cte_nodes: [{{id: n, type: {kind}}}]", connection)
        assert {problem.field for problem in cf.Flow.from_yaml(flow.to_yaml(), connection).validate()} == fields


def test_a_cycle_names_its_nodes_and_no_others(flow):
    source = flow.telematics("readings")
    first = source.custom("SELECT 1", id="first")
    last = first.filter(id="second").filter(id="third")
    last.filter(id="after")
    flow.connect(last, first)
    assert {problem.node for problem in flow.validate()} == {"first", "second", "third"}
    assert str(refusal(flow.compile)).count("cycle through first, second, third") == 1
    assert len(source.to_pandas()) == 5


def test_an_error_carries_the_sql_so_far_and_the_databases_words(postgres):
    flow = cf.Flow(db=postgres)
    flow.telematics("readings").filter("sped > 1").output("t")
    error = refusal(flow.compile)
    assert "a_readings AS (" in error.sql
    assert "a_output_1" not in error.sql
    assert "sped" in error.details


def test_an_error_in_the_rows_is_laid_at_the_node_that_raised_it(flow):
    ratio = flow.telematics("readings").filter("speed > 0").arithmetic(x="100 / (speed - 70)", id="ratio")
    ratio.arithmetic(y="x + 1").filter("y <> 0").output("t")
    error = refusal(flow.to_pandas)
    assert [(problem.node, problem.field) for problem in error.problems] == [("ratio", "expressions")]
    assert "division by zero" in error.details.lower()
    assert "a_output_1" in error.sql


def test_only_the_target_and_its_ancestors_need_be_valid(flow):
    labels = flow.business("labels")
    labels.filter("nonsense(")
    assert len(flow.preview(labels)) == 2


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda flow: flow.telematics("reading"), 'Did you mean "readings"?'),
        (lambda flow: flow.telematics("labels"), "is a table of the schema raw_business_data"),
        (lambda flow: flow.table("labels", schema="raw_busines_data"), 'Did you mean "raw_business_data"?'),
        (lambda flow: flow.custom("SELECT * FROM labels"), 'Did you mean "raw_business_data.labels"?'),
        (lambda flow: flow.business("labels").custom("SELECT * FROM lables"), 'Did you mean "labels"?'),
        (lambda flow: flow.business("labels").filter(start="2024-01-01"), 'no column "device_time"'),
        (lambda flow: flow.business("labels").filter(end="2024-01-01", time_column="name"), "Choose a date"),
        (lambda flow: flow.telematics("readings").resample("1day", note="avg"), "note::numeric"),
        (lambda flow: flow.telematics("readings").resample("1day", speed=["min", "min"]), "two columns"),
        (lambda flow: flow.telematics("readings").resample("1day", timezone="Berlin", speed="min"), "Europe/Berlin"),
        (lambda flow: flow.telematics("readings").arithmetic({"x" * 64: "1"}), "63 bytes"),
        (lambda flow: flow.business("labels").join(flow["labels"], on="name"), "both inputs"),
    ],
)
def test_a_mistake_is_told_with_its_remedy(flow, build, words):
    assert words in str(refusal(build(flow).preview))


def test_a_column_with_capitals_is_offered_in_quotes(postgres):
    node = cf.Flow(db=postgres).business("Order").filter("userId > 0")
    assert 'write it as "userId"' in str(refusal(node.preview))


def test_two_outputs_to_one_table_are_a_problem(flow):
    labels = flow.business("labels")
    labels.output("t", id="one")
    labels.filter("true").output("T", id="two")
    assert places(flow) == [("one", "table_name", None), ("two", "table_name", None)]


def test_a_dropped_column_marks_the_node_and_keeps_its_setting(scratch):
    scratch.run("CREATE TABLE t AS SELECT 1 AS a, 2 AS b")
    flow = cf.Flow(db=scratch.db)
    source = flow.table("t", columns=["a", "b"])
    assert rows(source) == [(1, 2)]
    scratch.run("ALTER TABLE t DROP COLUMN b")
    assert places(flow) == [("t", "columns", 1)]
    assert source.columns == ["a", "b"]


def test_with_no_connection_listed_columns_are_still_checked():
    flow = cf.Flow()
    source = flow.telematics("readings", columns=["speed", "note"], id="s")
    source.filter("speed > 1 AND user = note AND EXISTS (SELECT far FROM away)", "s.sped > 1", id="kept")
    source.custom("SELECT *, 1 AS one FROM s ORDER BY one").arithmetic(x="one + two", id="more")
    flow.telematics("unknown").filter("anything > 1")
    assert places(flow) == [("kept", "dynamic_conditions", 1), ("more", "expressions", 0)]


def test_with_no_connection_a_replacement_that_cannot_be_spelled_out_warns():
    node = cf.Flow().telematics("readings").arithmetic(speed="speed / 100")
    with pytest.warns(cf.FlowWarning, match="columns must be known"):
        node.compile()


def test_with_no_connection_preview_warns_and_is_empty():
    flow = cf.Flow()
    flow.telematics("readings")
    with pytest.warns(cf.FlowWarning, match="no connection") as caught:
        assert flow.preview().empty
    assert caught[0].filename == __file__
    assert "FROM raw_telematics_data.readings" in flow.compile().sql
    assert "no connection" in str(refusal(flow.to_pandas))
