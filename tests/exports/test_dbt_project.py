"""What an export writes, refuses and leaves alone."""

import json

import jinja2
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import cteflow_nb as cf
from cteflow_nb.formats.dbt_text import call, inert
from tests.support.postgres import execute

PIECES = ["{", "}", "%", "#", "\r", "\n", "'", '"', "\\", "-", " ", "endraw", "raw", "é", "\U0001f600", "\x85"]
texts = st.lists(st.sampled_from(PIECES)).map("".join)


def flow_of(sql="SELECT * FROM s.points", table="t", db=None, **options):
    flow = cf.Flow("test", db=db)
    flow.custom(sql).output(table, "overwrite", id="out", **options)
    return flow


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@given(texts)
def test_jinja_gives_back_any_text(text):
    rendered = jinja2.Template(f"{inert(text)}{call('f', text)}.").render(f=str)
    assert rendered == f"{text}{text}."


def test_only_tables_become_sources(tmp_path):
    sql = """WITH points AS (SELECT 's.points' AS a FROM S . "Points") -- FROM s.other
    SELECT extract(day FROM now()), (SELECT 1 FROM db.s.points) FROM points, s.f(1), current_date JOIN ONLY z.points p ON true"""
    found = contents(flow_of(sql).to_dbt(tmp_path))
    assert "SELECT 's.points' AS a FROM {{ source('s', 'points') }}) -- FROM s.other" in found["models/t.sql"]
    assert (
        "(SELECT 1 FROM {{ source('s', 'points_2') }}) FROM points, s.f(1), current_date JOIN ONLY {{ source('z', 'points') }} p"
    ) in found["models/t.sql"]
    assert yaml.safe_load(found["models/sources.yml"])["sources"] == [
        {"name": "s", "schema": "s", "tables": [{"name": "points", "identifier": "Points"}, {"name": "points_2", "identifier": "points"}]},
        {"name": "z", "schema": "z", "tables": [{"name": "points"}]},
    ]  # fmt: skip


def test_with_no_connection_a_table_with_no_schema_stays_as_typed(tmp_path):
    flow = flow_of("SELECT * FROM first")
    flow.custom("SELECT 1 AS n").output("first")
    with pytest.warns(cf.FlowWarning, match='the schema of "first" is not known'):
        model = contents(flow.to_dbt(tmp_path))["models/t.sql"]
    assert "FROM first\n" in model
    assert "{% do ref('first') %}" in model


def test_a_check_on_an_outputs_own_table_comes_before_it(tmp_path):
    flow = cf.Flow()
    flow.table("t", "processed_custom_data").check("n > 0", id="c").output("t")
    found = contents(flow.to_dbt(tmp_path))
    assert "FROM {{ source('processed_custom_data', 't') }}" in found["tests/check_c.sql"]
    assert "{% do source('processed_custom_data', 't') %}" in found["models/t.sql"]
    assert "FROM {{ this }}" in found["models/t.sql"]


def test_names_give_distinct_files_inside_the_folder(tmp_path):
    flow = cf.Flow("../..")
    for name in ("../../a", "/a", "表", "1"):
        flow.custom("SELECT 1 AS n").output(name)
    flow.to_dbt(tmp_path / "x" / "y")
    models = {name for name in contents(tmp_path) if name.endswith(".sql") and "macros" not in name}
    assert models == {f"x/y/models/{name}.sql" for name in ("a", "a_2", "model", "model_1")}


def test_partitions_are_warned_of(tmp_path):
    with pytest.warns(cf.FlowWarning, match=r"out \(Output\), partition by: dbt makes no partitions"):
        flow_of(partition_by="DATE(device_time)").to_dbt(tmp_path)


def test_a_check_that_dbt_cannot_put_before_its_model_is_warned_of(tmp_path):
    flow = cf.Flow()
    flow.custom("SELECT 1 AS n").check("n > 0", id="c").output("t")
    with pytest.warns(cf.FlowWarning, match=r"c \(Check\): this reads no dbt source or model"):
        flow.to_dbt(tmp_path)


def test_what_an_overwrite_by_dbt_would_drop_is_named(server, tmp_path):
    with server.database() as url, cf.connect(url, output_schema="public") as db:
        flow = flow_of("SELECT 1 AS n, now() AS device_time", db=db, primary_key=["n"])
        flow.write()
        flow.to_dbt(tmp_path)
        execute(url, "CREATE VIEW v AS TABLE t; GRANT SELECT ON t TO PUBLIC; CREATE INDEX i ON t (device_time, n)")
        with pytest.warns(cf.FlowWarning, match="drops the grants to PUBLIC, the index i, the view v"):
            flow.to_dbt(tmp_path)


def test_a_frame_that_only_a_check_reads_is_refused(postgres_url, tmp_path):
    with cf.connect(postgres_url) as db:
        db.register("mine", pd.DataFrame({"n": [1]}))
        flow = cf.Flow(db=db)
        flow.custom("SELECT 1 AS n").check("n IN (SELECT n FROM mine)").output("t")
        for export in (flow.to_script, lambda: flow.to_dbt(tmp_path)):
            with pytest.raises(cf.FlowError, match=r'\(Check\): this reads the registered frame "mine"'):
                export()


def test_what_dbt_cannot_build_is_refused(tmp_path):
    db, duck = cf.connect(), cf.Flow(dialect="duckdb")
    db.register("mine", pd.DataFrame({"n": [1]}))
    duck.custom("SELECT 1 AS n").output("t")
    cases = [
        (flow_of("SELECT * FROM mine", db=db), 'registered frame "mine"'),
        (duck, "DuckDB's dialect"),
        (cf.Flow(), "no Output"),
        (flow_of(table='a"b'), "double quote"),
        (flow_of(table="é" * 31), "Shorten it"),
        (flow_of("SELECT 1 AS n", db=cf.connect(output_schema="it's")), "plainer output schema"),
    ]
    for flow, words in cases:
        with pytest.raises(cf.FlowError, match=words):
            flow.to_dbt(tmp_path / "project")
    assert list(tmp_path.iterdir()) == []


def test_exporting_again_replaces_only_what_was_exported(tmp_path):
    flow_of(table="old").to_dbt(tmp_path / "used")
    (tmp_path / "used/models/mine.sql").write_text("SELECT 2")
    fresh = contents(flow_of("SELECT 1 AS n").to_dbt(tmp_path / "fresh"))
    assert contents(flow_of("SELECT 1 AS n").to_dbt(tmp_path / "used")) == fresh | {"models/mine.sql": "SELECT 2"}


def test_an_edit_is_kept_where_the_export_has_nothing_new(tmp_path):
    flow_of().to_dbt(tmp_path)
    (tmp_path / "profiles.yml").write_text("mine")
    with pytest.warns(cf.FlowWarning, match="profiles.yml"):
        found = contents(flow_of("SELECT 42 AS n").to_dbt(tmp_path))
    assert found["profiles.yml"] == "mine"
    assert "SELECT 42" in found["models/t.sql"]


@pytest.mark.parametrize(("exported", "name"), [(None, "dbt_project.yml"), ("t", "models/t.sql"), ("old", "models/old.sql"), ("t", ".cteflow-export.json")])  # fmt: skip
def test_a_file_that_is_in_the_way_stops_the_export(tmp_path, exported, name):
    if exported:
        flow_of(table=exported).to_dbt(tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(cf.FlowError, match=name):
        flow_of("SELECT 1 AS n").to_dbt(tmp_path)
    assert contents(tmp_path) == before


def test_nothing_outside_the_folder_is_touched(tmp_path):
    flow_of().to_dbt(tmp_path / "other")
    before = contents(tmp_path / "other")
    digest = json.loads(before[".cteflow-export.json"])["files"]["profiles.yml"]
    for name in ("linked", "recorded"):
        (tmp_path / name).mkdir()
    (tmp_path / "linked/macros").symlink_to(tmp_path / "other")
    record = {"version": 1, "files": {"../other/profiles.yml": digest}}
    (tmp_path / "recorded/.cteflow-export.json").write_text(json.dumps(record))
    for name in ("linked", "recorded"):
        with pytest.raises(cf.FlowError, match="leads out of the folder"):
            flow_of().to_dbt(tmp_path / name)
    assert contents(tmp_path / "other") == before


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(cf.FlowError, match="could not be written"):
        flow_of().to_dbt(tmp_path / "file")
