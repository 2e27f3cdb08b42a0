"""Each mistake gets its exit code, and words that name it."""

import os
from pathlib import Path

import pytest

from tests.support.postgres import PASSWORD, free_port
from tests.support.shell import saved

MISTAKES = [
    ("", 2, "name a command"),
    ("prevew flow.yaml", 2, 'Did you mean "preview"'),
    ("run flow.yaml --dryrun", 2, 'Did you mean "--dry-run"'),
    ("run flow.yaml", 2, "run needs a database"),
    ("run flow.yaml --db=", 2, "--db is empty"),
    ("run flow.yaml --db fleet", 2, "names no database"),
    ("compile flw.yaml", 2, 'Did you mean "flow.yaml"'),
    ("compile folder", 2, "Is a directory"),
    ("compile broken.yaml", 1, "line 2"),
    ("compile utf16.sql", 1, "Save the file as UTF-8"),
    ("compile -", 1, "not a flow"),
    ("compile flow.yaml --var top", 2, "NAME=VALUE"),
    ("compile flow.yaml --var tpo=1", 2, "There are: top"),
    ("compile flow.yaml --var top=many", 2, "many"),
    ("compile flow.yaml --node qq", 2, 'Did you mean "q"'),
    ("compile flow.yaml -o flow.yaml", 2, "would overwrite"),
    ("compile flow.yaml -o gone/q.sql", 4, "could not be written"),
    ("compile flow.yaml --dbt broken.yaml/project", 4, "could not be written"),
    ("compile flow.yaml --dbt folder", 4, "files that an export did not write"),
    ("compile bare.yaml --dbt folder", 1, "no Output"),
    ("compile flow.yaml --steps broken.yaml", 2, "broken.yaml failed"),
    ("preview flow.yaml --db :memory: -n ten", 2, "whole number"),
    ("preview flow.yaml --db :memory: -o rows.xlsx", 2, "Use .csv"),
    ("preview flow.yaml --db junk.duckdb", 3, "not a valid DuckDB"),
    ("preview flow.yaml --table gone.csv", 2, "there is no file gone.csv"),
    ("run bare.yaml --db :memory:", 1, "cteflow preview"),
    ("from-sql utf16.sql", 1, "Save the file as UTF-8"),
    ("from-sql delete.sql", 1, "SELECT"),
    ("schedule list", 2, "write that as --list"),
    ("schedule --status --name=", 2, "this is empty"),
    ("schedule", 2, "--list"),
    ("schedule flow.yaml --name other", 2, "--status or --remove"),
    ("schedule flow.yaml --cron 30 2 1 1 1", 2, "put quotes"),
    ("schedule flow.yaml --cron @sometimes", 2, "@sometimes"),
    ("schedule flow.yaml --timezone Europe/Berln", 2, "Europe/Berlin"),
    ("design flow.txt", 2, ".yaml"),
    ("design flow.yaml --port 99999", 2, "65535"),
    ("design broken.yaml", 1, "line 2"),
    ("design gone/flow.yaml", 4, "could not be written"),
]


@pytest.mark.parametrize(("line", "code", "words"), MISTAKES, ids=[line for line, *_ in MISTAKES])
def test_a_mistake_is_named_in_words_and_in_json(cteflow, line, code, words):
    saved()
    Path("folder").mkdir()
    Path("folder/dbt_project.yml").write_text("name: theirs")
    Path("broken.yaml").write_text("version: 2\nname: a: b\n")
    Path("bare.yaml").write_text("cte_nodes: [{id: q, type: custom, params: {custom_sql: SELECT 1}}]")
    Path("utf16.sql").write_text("SELECT 1", encoding="utf-16")
    Path("delete.sql").write_text("DELETE FROM t")
    Path("junk.duckdb").write_text("junk")
    ran = cteflow(*line.split())
    assert (ran.code, ran.out) == (code, "")
    assert ran.err.startswith("error: ")
    assert words in ran.err
    if not line.startswith("design"):
        answer = cteflow(*line.split(), "--json").json
        assert (answer["ok"], answer["error"]["code"]) == (False, code)
        assert words in answer["error"]["message"]


@pytest.mark.parametrize("command", ["validate", "compile", "preview", "run", "schedule"])
def test_a_database_out_of_reach_is_no_fault_of_the_flow(cteflow, server, command):
    wrong, down = server.url(login="postgres:hunter@2"), f"postgresql://me:hunter@2@127.0.0.1:{free_port()}/fleet"
    for url, words in ((wrong, "password authentication failed"), (down, "refused")):
        ran = cteflow(command, saved(), "--db", url, "--json")
        assert (ran.code, ran.json["error"]["kind"], words in ran.err) == (3, "unreachable", True)
        assert "hunter" not in ran.out + ran.err


@pytest.mark.parametrize(
    "line",
    ["URL", "run URL", "run flow.yaml URL", "run flow.yaml --bd=URL", "run flow.yaml --var URL", "validate flow.yaml URL",
     "preview flow.yaml -n URL", "preview flow.yaml --node URL", "run flow.yaml --db mysqlURL", "compile flow.yaml -o URL",
     f"run flow.yaml --db password={PASSWORD}", "schedule flow.yaml --cron URL"],
)  # fmt: skip
def test_a_url_in_the_wrong_place_does_not_show_its_password(cteflow, server, line):
    saved()
    ran = cteflow(*line.replace("URL", server.url()).split(), "--json")
    assert (ran.code, PASSWORD in ran.out + ran.err) == (2, False)


def test_a_timeout_names_the_flag(cteflow, postgres_url):
    ran = cteflow("preview", saved("SELECT 1 AS n FROM pg_sleep(200)"), "--db", postgres_url, "--timeout", "0.2")
    assert (ran.code, "--timeout SECONDS" in ran.err) == (4, True)


def test_a_pipe_may_stand_for_a_file(cteflow):
    read, write = os.pipe()
    os.write(write, Path(saved()).read_bytes())
    os.close(write)
    assert "generate_series(1, 3)" in cteflow("compile", f"/dev/fd/{read}").out
    os.close(read)


def test_help_is_there_for_each_command(cteflow):
    assert "exit codes" in cteflow("--help").out
    assert cteflow("help", "run") == cteflow("run", "-h")
    assert "--dry-run" in cteflow("help", "run").out
