"""A user's own node type needs no code for renames or lineage."""

import pytest

from cteflow_nb.steps import STEPS, ColumnName, Expression, NewName, Step, quote, step
from tests.support.rows import refusal, values


@pytest.fixture
def scaled(flow):
    @step("scaled")
    class Scaled(Step):
        column = ColumnName("Column", required=True)
        by = Expression("By", required=True)
        alias = NewName("New column", default="scaled")

        def select(self, build):
            (source,) = build.inputs
            value, by = quote(build.column(source, self.column).name), build.expression(self.by, source.sql)
            return f"SELECT {value} * {by} AS {quote(self.alias)} FROM {source.sql} WHERE note = 'a'"

    yield flow.telematics("readings", id="p").scaled("speed", "speed + device_id")
    del STEPS["scaled"]


def test_its_fields_follow_a_rename(flow, scaled):
    flow.rename_column("p", "speed", "v")
    flow.rename_column(scaled, "scaled", "big")
    assert (scaled.column, scaled.by, scaled.alias) == ("v", "v + device_id", "big")
    assert values(scaled) == [110, 2550]
    assert sorted(flow.lineage("big").columns["p"]) == ["device_id", "speed"]


def test_a_name_that_is_written_in_its_class_is_refused(flow, scaled):
    error = refusal(flow.rename_column, "p", "note", "text")
    assert error.problems[0].node == scaled.id
    assert 'no column "note"' in str(error)
