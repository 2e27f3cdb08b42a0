"""Each command at its main job."""

import json
import subprocess
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import cteflow_nb as cf
from tests.support.postgres import PASSWORD, execute, programs
from tests.support.shell import saved

TABLE = "SELECT n FROM processed_custom_data.t ORDER BY 1"
VALUES = """SELECT 9007199254740993::bigint AS big, 'NaN'::float8 AS nan, '-Infinity'::float8 AS low, NULL::text AS nothing,
'' AS empty, 'NULL' AS word, 12345678901234567.89::numeric(20, 2) AS exact, true AS truth, ARRAY[1, NULL] AS list,
'{"k": 12345678901234567890}'::jsonb AS doc, 'infinity'::timestamptz AS never, 'ação' AS accents"""


def test_validate_lists_the_problems_of_every_file(cteflow, postgres_url):
    files = [saved(), saved("SELECT sped FROM raw_telematics_data.readings", "typo.yaml"), "gone.yaml"]
    ran = cteflow("validate", *files, "--db", postgres_url)
    assert (ran.code, ran.out.splitlines()[0]) == (1, "flow.yaml: ok")
    assert 'typo.yaml: error: q (Custom SQL), SQL: there is no column "sped"' in ran.out
    assert "2 of 3 files failed" in ran.err
    good, typo, gone = cteflow("validate", *files, "--db", postgres_url, "--json").json["files"]
    assert (good["ok"], typo["ok"], gone["ok"]) == (True, False, False)
    assert [(one["node"], one["field"]) for one in typo["problems"]] == [("q", "custom_sql")]
    offline = cteflow("validate", "typo.yaml")
    assert (offline.code, "no database" in offline.err) == (0, True)


def test_a_warning_fails_validate_only_when_strict(cteflow):
    saved(descripton="misspelled")
    lenient, strict = cteflow("validate", "flow.yaml"), cteflow("validate", "flow.yaml", "--strict")
    assert (lenient.code, strict.code) == (0, 1)
    assert lenient.out.count('Did you mean "description"') == 1


def test_the_compiled_query_and_script_run_with_their_variables(cteflow, url):
    assert execute(url, cteflow("compile", saved(), "--var", "top=2").out) == [(1,), (2,)]
    piped = cteflow("compile", "-", "--node", "q", "--json", stdin=Path("flow.yaml").read_bytes())
    assert execute(url, piped.json["sql"]) == [(1,), (2,), (3,)]
    assert cteflow("compile", "flow.yaml", "--script", "--var", "top=1", "-o", "write.sql").out == ""
    subprocess.run([programs() / "psql", "-Xq", "-f", "write.sql", url], check=True)
    assert execute(url, TABLE) == [(1,)]


def test_a_dbt_project_has_a_model_with_the_variables_filled_in(cteflow):
    assert cteflow("compile", saved(), "--dbt", "project", "--var", "top=2").code == 0
    (model,) = Path("project/models").rglob("*.sql")
    assert Path("project/dbt_project.yml").is_file()
    assert "generate_series(1, 2)" in model.read_text()


@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
def test_json_holds_each_value_truly(cteflow, postgres_url, engine):
    ran = cteflow("preview", saved(VALUES), "--json", "--db", postgres_url if engine == "postgres" else ":memory:")
    assert ran.json["count"] == 1
    assert json.loads(ran.out, parse_float=Decimal)["rows"] == [
        {"big": 2**53 + 1, "nan": "NaN", "low": "-Infinity", "nothing": None, "empty": "", "word": "NULL"}
        | {"exact": Decimal("12345678901234567.89"), "truth": True, "list": [1, None]}
        | {"doc": {"k": 12345678901234567890}, "never": "infinity", "accents": "ação"}
    ]


def test_a_table_tells_null_from_text_and_shows_escapes_as_text(cteflow, postgres_url):
    sql = "SELECT NULL::text AS a, '' AS b, 'NULL' AS c, 12 AS \"n\x1b\", chr(27) || '[2J' || chr(10) || chr(155) AS e"
    assert cteflow("preview", saved(sql), "--db", postgres_url).out.splitlines() == [
        r"a     b   c       n\x1b  e",
        r"----  --  ------  -----  -------------",
        r'NULL  ""  "NULL"     12  \x1b[2J\n\x9b',
    ]
    failed = cteflow("preview", saved("SELECT (chr(27) || '[2J')::int AS n"), "--db", postgres_url)
    assert (r"\x1b[2J" in failed.err, "\x1b" in failed.err) == (True, False)


def test_a_preview_says_when_there_are_more_rows_and_never_writes(cteflow, url):
    def preview(*words):
        return cteflow("preview", saved(), "--db", url, "--var", "top=101", *words)

    first = preview("--csv")
    assert (first.out.split(), "--all" in first.err) == (["n", *map(str, range(1, 101))], True)
    assert [preview("--json", "-n", n).json["more"] for n in (100, 101)] == [True, False]
    for file, read in (("rows.csv", pd.read_csv), ("rows.parquet", pd.read_parquet)):
        assert preview("--all", "-o", file).code == 0
        assert read(file)["n"].tolist() == list(range(1, 102))
    assert execute(url, "SELECT to_regclass('processed_custom_data.t')") == [(None,)]


def test_an_error_late_in_the_rows_leaves_the_old_file_and_valid_json(cteflow, postgres_url):
    Path("rows.csv").write_text("old")
    words = ["preview", saved("SELECT 1 / (n - 60000) AS n FROM generate_series(1, 60000) AS g (n)"), "--all"]
    assert cteflow(*words, "--db", postgres_url, "-o", "rows.csv").code == 4
    assert Path("rows.csv").read_text() == "old"
    assert "division by zero" in cteflow(*words, "--db", postgres_url, "--json").json["error"]["message"]


def test_a_file_is_read_as_a_table_with_its_options(cteflow):
    Path("limits.csv").write_bytes("road;top\nSão João;80\n".encode("cp1252"))
    words = ["preview", saved("SELECT * FROM limits"), "--json", "--table", "limits.csv"]
    assert "--table-option" in cteflow(*words).err
    assert cteflow(*words, "--table-option", "encoding=cp1252").json["rows"] == [{"road": "São João", "top": 80}]


def test_run_writes_and_a_dry_run_only_counts(cteflow, url):
    ran = cteflow("run", saved(), "--db", url)
    assert (ran.code, "Wrote 3 rows" in ran.out, ran.err) == (0, True, "")
    (tried,) = cteflow("run", "flow.yaml", "--db", url, "--var", "top=5", "--dry-run", "--json").json["tables"]
    assert (tried["table"], tried["inserted"], tried["deleted"]) == ("processed_custom_data.t", 5, 3)
    assert cteflow("run", saved("SELECT 1 / (n - 2) AS n FROM generate_series(1, 2) AS g (n)"), "--db", url).code == 4
    assert execute(url, TABLE) == [(1,), (2,), (3,)]
    quiet = cteflow("run", saved(), "--db", url, "--output-schema", "Other", "--var", "top=1", "-q")
    assert (quiet.out + quiet.err, execute(url, 'SELECT n FROM "Other".t')) == ("", [(1,)])


def test_only_a_real_run_makes_a_duckdb_file(cteflow):
    assert cteflow("preview", saved(), "--db", "new.duckdb").code == 3
    assert cteflow("run", "flow.yaml", "--db", "new.duckdb", "--dry-run").code == 0
    assert not Path("new.duckdb").exists()
    assert cteflow("run", "flow.yaml", "--db", "new.duckdb").code == 0
    with duckdb.connect("new.duckdb") as connection:
        assert connection.execute(TABLE).fetchall() == [(1,), (2,), (3,)]


def test_the_flag_wins_over_our_variable_and_that_over_libpqs(cteflow, server, url, postgres_url, monkeypatch):
    def reached(*words):
        return cteflow("preview", saved("SELECT current_database() AS d"), "--json", *words).json["rows"][0]["d"]

    libpq = {"HOST": "127.0.0.1", "PORT": server.port, "USER": "postgres", "PASSWORD": PASSWORD, "DATABASE": "postgres"}
    for name, value in libpq.items():
        monkeypatch.setenv(f"PG{name}", str(value))
    assert reached() == "postgres"
    monkeypatch.setenv("CTEFLOW_DB", url)
    assert [reached(), reached("--db", postgres_url)] == [one.rpartition("/")[2] for one in (url, postgres_url)]
    assert cteflow("validate", "flow.yaml", "--offline", "--json").json["connected"] is False


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")])
def test_from_sql_makes_a_flow_with_the_querys_rows(cteflow, postgres, encoding, newline):
    sql = "WITH towns AS (\n  SELECT 'São' AS a -- first\n  , 2 AS n\n)\nSELECT a, n * 3 AS m FROM towns;\n"
    Path("query.sql").write_text(sql, encoding=encoding, newline=newline)
    assert cteflow("from-sql", "query.sql", "-o", "report.yaml").code == 0
    flow = cf.load("report.yaml", postgres)
    assert (flow.name, [node.id for node in flow]) == ("report", ["towns", "result"])
    assert flow.to_pandas().to_dict("records") == [{"a": "São", "m": 6}]


def test_from_sql_overwrites_a_file_only_by_force(cteflow):
    old = Path(saved()).read_text()
    assert (cteflow("from-sql", "-", "-o", "flow.yaml", stdin=b"SELECT 7").code, Path("flow.yaml").read_text()) == (
        2,
        old,
    )
    assert cteflow("from-sql", "-", "-o", "flow.yaml", "--force", stdin=b"SELECT 7").code == 0
    assert "SELECT 7" in Path("flow.yaml").read_text()
