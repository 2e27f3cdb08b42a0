"""The examples of the manual run, and every node that they add gives rows."""

import re
from pathlib import Path

import pandas as pd
import pytest

import cteflow_nb as cf

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("page", [page for page in PAGES if "```python\n" in (ROOT / page).read_text(encoding="utf-8")])
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    db = cf.demo()
    names = {"cf": cf, "pd": pd, "db": db, "flow": cf.Flow(db=db)}
    for block in blocks(page, "python"):
        exec(block, names)
        assert "run" not in names or names["run"].status == "done", names["run"]  # a run that fails raises nothing
    assert [node.id for node in names["flow"] if node.preview().empty] == []


def test_the_spark_example_runs(spark, spark_session):
    names = {"cf": cf, "pd": pd, "spark": spark_session}
    exec(*blocks("docs/spark.md", "python spark"), names)
    assert spark_session.table("processed_custom_data.speeding").count() == 1
    spark_session.sql("DROP SCHEMA processed_custom_data CASCADE")
    names["db"].close()


def test_the_example_of_an_ontology_file_has_no_problem():
    (text,) = blocks("docs/ontology-file.md", "yaml")
    assert cf.Ontology.from_yaml(text).validate() == []


def test_the_yaml_example_is_what_export_writes():
    text, settings = blocks("docs/yaml.md", "yaml")
    assert cf.Flow.from_yaml(text).to_yaml() == text
    nodes = "".join(f"  - {{id: {name}, type: custom}}\n" for name in ("load", "tidy", "report"))
    assert cf.Flow.from_yaml(f"cte_nodes:\n{nodes}{settings}").to_yaml().endswith(settings)
