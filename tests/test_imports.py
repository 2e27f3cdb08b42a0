"""Each library is loaded only by the work that needs it."""

import json
import subprocess
import sys

HEAVY = {"pandas", "networkx", "IPython", "ipywidgets", "anywidget", "ipycytoscape", "duckdb", "psycopg", "sqlalchemy"}
SCRIPT = """
import json, sys

def loaded():
    print(json.dumps(list(sys.modules)))

import cteflow_nb as cf
flow = cf.Flow()
flow.telematics("readings").filter("speed > 0").output("fast")
flow = cf.Flow.from_yaml(flow.to_yaml())
assert not flow.validate() and flow.compile() and cf.connect
loaded()
flow.db = cf.connect(sys.argv[1])
assert not flow.validate() and flow.compile()
loaded()
assert len(flow.preview())
loaded()
"""


def test_building_and_compiling_load_no_pandas_no_widgets_and_no_other_engine(postgres_url):
    done = subprocess.run([sys.executable, "-c", SCRIPT, postgres_url], capture_output=True, text=True)
    loaded = [HEAVY.intersection(json.loads(line)) for line in done.stdout.splitlines()]
    assert loaded == [set(), {"psycopg", "sqlalchemy"}, {"psycopg", "sqlalchemy", "pandas"}], done.stderr
