"""Files in the style of Navixy's exports, on the fleet, beside the same SQL put together by hand."""

from collections import Counter

import cteflow_nb as cf
from tests.support.postgres import execute
from tests.support.rows import DATA, rows


def test_a_postgis_flow_gives_the_rows_of_its_sql_by_hand(fleet_url):
    expected = execute(
        fleet_url,
        """
        SELECT zone_label, c.device_id, count(*), round(ST_Length(ST_MakeLine(p ORDER BY device_time)::geography))
        FROM raw_telematics_data.tracking_data_core c
        JOIN raw_telematics_data.states s USING (device_id, device_time),
        ST_Point(longitude / 1e7, latitude / 1e7, 4326) p, business_data.zones_geom
        WHERE satellites >= 3 AND s.value = '1' AND ST_DWithin(p::geography, zone_geom, 0)
        GROUP BY 1, 2 ORDER BY 1, 2
        """,
    )
    with cf.connect(fleet_url) as db:
        assert rows(cf.load(DATA / "zone_visits.yaml", db)) == rows(expected)
    assert len(expected) == 16


def test_a_lone_custom_node_calls_a_function(server):
    text = "cte_nodes:\n- {id: n, type: custom, sources: [], params: {custom_sql: SELECT * FROM s.f('5 minutes')}}\nedges: []"
    with server.database() as url, cf.connect(url) as db:
        execute(
            url,
            "CREATE SCHEMA s; CREATE FUNCTION s.f(i interval) RETURNS TABLE (t text) AS 'SELECT i::text' LANGUAGE sql",
        )
        assert rows(cf.Flow.from_yaml(text, db)) == [("00:05:00",)]


def test_the_demo_holds_the_same_fleet_as_postgresql(fleet_url):
    with cf.demo() as demo, cf.connect(fleet_url) as postgres:
        assert sum(map(len, demo.tables().values())) == 7
        for schema, tables in demo.tables().items():
            for table in tables:
                frames = [cf.Flow(db=db).table(table, schema).to_pandas() for db in (demo, postgres)]
                for frame in frames:  # the two may have been made in different hours
                    for name in frame.select_dtypes("datetimetz"):
                        frame[name] -= frame[name].min()
                assert frames[0].dtypes.to_dict() == frames[1].dtypes.to_dict()
                assert Counter(frames[0].itertuples(index=False)) == Counter(frames[1].itertuples(index=False))
