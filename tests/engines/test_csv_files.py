"""A CSV file is read rightly, or the trouble is named with the option that mends it."""

import csv
import datetime as dt
import gzip
import io
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cteflow_nb as cf
from tests.support.rows import refusal, rows

FEB_1, JAN_2 = dt.date(2024, 2, 1), dt.date(2024, 1, 2)


@pytest.fixture(scope="module")
def db():
    with cf.connect() as connected:
        yield connected


@pytest.fixture
def read(db, tmp_path):
    def columns(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        db.register("t", str(tmp_path / name), **options)
        frame = cf.Flow(db=db).table("t").flow.to_pandas(decimals=True)
        return {name: [None if pd.isna(value) else value for value in frame[name]] for name in frame}

    return columns


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;b\n1,5;x\n-2,25;y\n", {"a": [1.5, -2.25], "b": ["x", "y"]}),
        ("a;b\n1.234,5;1,250\n7;2\n", {"a": [1234.5, 7], "b": [1.25, 2]}),
        ('a,b\n"1,234.50",1.250\n', {"a": [1234.5], "b": [1.25]}),
        ("a\tb, c\n1\u00a0234,5\tx, y\n", {"a": [1234.5], "b, c": ["x, y"]}),
        ("\ufeffzip|tel\r\n01310|+5511987654321\r\n20000|+5511987654322", {"zip": ["01310", "20000"], "tel": ["+5511987654321", "+5511987654322"]}),
        ("a,b\n9007199254740993,89550000000000000001\n,1\n", {"a": [2**53 + 1, None], "b": ["89550000000000000001", "1"]}),
        ("a,b\n9007199254740993,0.30000000000000004\n0.5,1e-3\n", {"a": [Decimal(2**53 + 1), Decimal("0.5")], "b": [0.1 + 0.2, 0.001]}),
        ("a,b\n01/02/2024,01/02/2024\n13/02/2024,02/13/2024\n", {"a": [FEB_1, dt.date(2024, 2, 13)], "b": [JAN_2, dt.date(2024, 2, 13)]}),
        ("a,b\n2024-02-01T10:00-03:00,2024-02-01\n2024-02-01 13:00:00Z,2024-02-01 10:30\n", {"a": [pd.Timestamp("2024-02-01 13:00Z")] * 2, "b": [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-02-01 10:30")]}),
        ("a,b,c,d\n0x10,NO,TRUE,1 Feb 2024\n1_000,yes,false,2 Jan 2024\n", {"a": ["0x10", "1_000"], "b": ["NO", "yes"], "c": [True, False], "d": [FEB_1, JAN_2]}),
        ("a,b\n#1,'x'\n\n\"\",\"p\r\n\"\"q\"\"\"\n,5\" pipe\n", {"a": ["#1", "", None], "b": ["'x'", 'p\r\n"q"', '5" pipe']}),
        ("a,b\r\n1,x\n2,y\r\n", {"a": [1, 2], "b": ["x", "y"]}),
        ("a,b\n1,x\r\n2,y\n3,z\r\n", {"a": [1, 2, 3], "b": ["x", "y", "z"]}),
        ('a,b\r\n1,"x"\r\n2,\n3,"z"\n', {"a": [1, 2, 3], "b": ["x", None, "z"]}),
        ("a,b\n1,x\n  \n2,y\n", {"a": [1, 2], "b": ["x", "y"]}),
        ("a;b\n1,5;2,5\n3,5;4,5\n", {"a": [1.5, 3.5], "b": [2.5, 4.5]}),
        ("a,b\r1,x\r2,y\r", {"a": [1, 2], "b": ["x", "y"]}),
        ('a,b\r\n1,"x\ny"\r\n2,z\r\n', {"a": [1, 2], "b": ["x\ny", "z"]}),
        ("sep=;\n a ; b;\n 1 ;2;\n", {"a": [1], "b": [2]}),
        (",a\n0,x\n", {"column0": [0], "a": ["x"]}),
        ("a\n1\n\n2\n", {"a": [1, None, 2]}),
        ("a,b\n", {"a": [], "b": []}),
    ],
)  # fmt: skip
def test_a_file_with_one_reading_needs_no_options(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    ("content", "words", "options", "expected"),
    [
        ("Trips, March\na;b\n1,5;2\n", "skip=1", {"skip": "1"}, {"a": [1.5], "b": [2]}),
        ("Trips,,\n,,\na,b,c\n1,2,3\n", "skip=2", {"skip": 2}, {"a": [1], "b": [2], "c": [3]}),
        ("By,me\na,b,c\n1,2,3\n", "skip if there is a title", {"skip": 1}, {"a": [1], "b": [2], "c": [3]}),
        ("By,me,\na,b,c\n1,2,3\n", "skip", {"skip": 1}, {"a": [1], "b": [2], "c": [3]}),
        ("By;me\na;b\n1;2\n", "If that row is the header, pass skip", {"skip": 1}, {"a": [1], "b": [2]}),
        ("1,02\n", "header=False", {"header": False, "columns": {"a": "TEXT", "b": int}}, {"a": ["1"], "b": [2]}),
        ("1,x\n2,y\n", "header=False", {"header": False, "names": ["a", "b"]}, {"a": [1, 2], "b": ["x", "y"]}),
        ("a;b\n1.234;x\n", "thousands", {"thousands": "."}, {"a": [1234], "b": ["x"]}),
        ("a;b\n1.234;1,5\n", "thousands", {"thousands": "."}, {"a": [1234], "b": [1.5]}),
        ("a;b\n1,234;x\n", "decimal_separator", {"decimal": ",", "delim": "", "skip": ""}, {"a": [1.234], "b": ["x"]}),
        ('a,b\n"1,234",x\n', "thousands", {"thousands": ","}, {"a": [1234], "b": ["x"]}),
        ("a,b\n1 234,x\n", "thousands", {"thousands": " "}, {"a": [1234], "b": ["x"]}),
        ("a\n1,5\n2,5\n", 'delim="\\t"', {"delim": "\\t"}, {"a": [1.5, 2.5]}),
        ("a;b,c\nx;1,5\n", 'delim=";"', {"sep": ";"}, {"a": ["x"], "b,c": [1.5]}),
        ("a\n01/02/2024\n", 'dateformat="%d/%m/%Y" or "%m/%d/%Y"', {"dateformat": "%m/%d/%Y"}, {"a": [JAN_2]}),
        ("a\n01.02.2024 10:30\n", "dateformat", {"dateformat": "%d.%m.%Y"}, {"a": [pd.Timestamp("2024-02-01 10:30")]}),
        ("a\n01/02/24\n", "dateformat", {"dateformat": "%d/%m/%y"}, {"a": [FEB_1]}),
        ("a\n2024-02-01\n0000-00-00\n", "'0000-00-00' in row 2", {"nullstr": "0000-00-00"}, {"a": [FEB_1, None]}),
        ("a\n2024-02-01 10:00Z\n2024-02-01 10:00\n", "zone", {"all_varchar": True}, {"a": ["2024-02-01 10:00Z", "2024-02-01 10:00"]}),
        ('a\nNA\n"NA"\n1\n', "nullstr", {"nullstr": "NA"}, {"a": [None, None, 1]}),
        ("a,b\n1,2\n3\n4,5\n", "line 3 has fewer than 2 fields: '3'. null_padding=True", {"null_padding": True}, {"a": [1, 3, 4], "b": [2, None, 5]}),
        ('a,b\n"x\\"y",2\n', "escape", {"escape": "\\"}, {"a": ['x"y'], "b": [2]}),
        ("a,A\n1,2\n", "names", {"names": ["a", "b"], "header": True}, {"a": [1], "b": [2]}),
        ("a\né€\n".encode("cp1252"), 'encoding="cp1252"', {"encoding": "cp1252"}, {"a": ["é€"]}),
        ("a\né\n".encode("utf-16"), 'encoding="utf-16"', {"encoding": "utf-16"}, {"a": ["é"]}),
        ("a\nb\n".encode("utf-16-le"), "encoding", {"encoding": "utf-16-le"}, {"a": ["b"]}),
    ],
)  # fmt: skip
def test_a_doubt_is_named_and_its_option_settles_it(read, content, words, options, expected):
    with pytest.raises((cf.FlowError, cf.FlowWarning)) as caught:
        read(content)
    assert words in str(caught.value)
    assert read(content, **options) == expected


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("a,b\n1,2\n3,4,5\n6,7,8\n9,10,11\n", {}, "line 3 has more than 2 fields"),
        ('a,b\n1,"x\n2,y\n', {}, "line 2 has a quote"),
        ("", {}, "empty"),
        ("a\n1.5\n", {"types": {"a": "INTEGER"}}, "'1.5' in row 1"),
        ("a\n01/02/2024\n", {"types": {"a": "DATE"}}, "dateformat"),
        ("a\n2024-01-02 10:00\n", {"types": {"a": "TIMESTAMPTZ"}}, "have no zone"),
        ("a\n2024-01-02 10:00-03\n", {"types": {"a": "TIMESTAMP"}}, "have a zone"),
        ("a\n1\n", {"types": {"a": "number"}}, "no type"),
        ("zip\n1\n", {"types": {"zap": "VARCHAR"}}, 'Did you mean "zip"'),
        ("a\n1\n", {"delimter": ";"}, 'Did you mean "delim"'),
        ("a\n1\n", {"skip": "one"}, "whole number"),
        ("a\n1\n", {"skip": 5}, "nothing after"),
        ("a\n1\n", {"encoding": "base64"}, "name of an encoding"),
        ("a\n1\n", {"dateformat": "DD/MM/YYYY"}, "%d/%m/%Y"),
        ("a\n1\n", {"dateformat": "%Y%Q"}, "%Q"),
    ],
)
def test_what_cannot_be_read_is_refused(read, content, options, words):
    assert words in str(refusal(read, content, **options))


def test_a_value_far_down_decides_the_type(read):
    content = "a,b,c\n" + "1,1,1\n" * 50_000 + "1.5,007,oops\n"
    with pytest.warns(cf.FlowWarning, match="'oops' in row 50,001"):
        columns = read(content)
    assert [values[-2:] for values in columns.values()] == [[1, 1.5], ["1", "007"], ["1", "oops"]]


def test_rows_that_are_ignored_are_counted(read):
    with pytest.warns(cf.FlowWarning, match="left out 2 of the rows"):
        assert read("a,b\n1,2\n3\n4,5,6\n7,8\n", ignore_errors=True) == {"a": [1, 7], "b": [2, 8]}


def test_rows_with_no_values_are_kept_and_counted(read):
    with pytest.warns(cf.FlowWarning, match="no values are kept: 1"):
        assert read("a,b\n1,2\n,\n") == {"a": [1, None], "b": [2, None]}


def test_a_delimiter_that_the_header_lacks_is_named(read):
    with pytest.warns(cf.FlowWarning, match="Check delim"):
        read("a,b\n1,2\n", delim=";")


def test_types_overrule_the_guess(read):
    types = {"A": "BIGINT", "b": "DECIMAL(6,2)", "c": str}
    assert read("a;b;c\n007;1.000,10;1.10\n", types=types) == {"a": [7], "b": [Decimal("1000.10")], "c": ["1.10"]}


def test_a_path_is_one_file(read):
    read("a\n1\n", "x1.csv")
    assert read("a\n2\n", "x[1].csv") == read(gzip.compress(b"a\n2\n"), "x*.csv.gz") == {"a": [2]}


def test_a_file_joins_postgresql_tables(postgres_url, tmp_path):
    (tmp_path / "limits.csv").write_text("device_id;limit\n1;80,5\n2;90\n")
    with cf.connect(postgres_url) as db:
        db.register("limits", tmp_path / "limits.csv")
        sql = 'SELECT name, "limit" FROM limits JOIN raw_business_data.labels USING (device_id)'
        assert rows(cf.Flow(db=db).custom(sql)) == [("Caminhão", 80.5)]


@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(st.integers(-(2**63), 2**63 - 1), st.integers(-(10**9), 10**9), st.dates(dt.date(1000, 1, 1)), st.text('a;,\t"\n é')),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n"]),
)  # fmt: skip
def test_what_pythons_writer_writes_is_read_back(read, records, delim, mark, ending):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delim, lineterminator=ending)
    writer.writerow(["n", "x", "day", "note"])
    writer.writerows((n, f"{cents / 100:.2f}".replace(".", mark), day, f"<{note}") for n, cents, day, note in records)
    found = list(zip(*read(text.getvalue()).values(), strict=True))
    assert found == [(n, cents / 100, day, f"<{note}") for n, cents, day, note in records]
