"""The demo: a generated fleet, in the layout of Navixy IoT Query."""

from cteflow_nb.compiler.catalog import Schemas
from cteflow_nb.engines.duckdb import DuckDB
from cteflow_nb.errors import FlowError

# Each device drives for 40 minutes and parks for 20. Coordinates and altitude are scaled by 1e7, km/h by 100.
_SQL = """
SET TimeZone = 'UTC';
CREATE SCHEMA raw_telematics_data;
CREATE SCHEMA raw_business_data;
CREATE TEMP TABLE device AS SELECT generate_series::int AS d FROM generate_series(1, {devices});

CREATE TABLE raw_telematics_data.tracking_data_core AS
WITH points AS (
    SELECT d, m, date_trunc('hour', now()) - to_minutes({minutes} - m) AS t, (m + d * 7) % 60 AS minute,
           CASE WHEN (m + d * 7) // 60 % 2 = 0 THEN least(minute, 40) ELSE 40 - least(minute, 40) END AS driven
    FROM (SELECT range::int AS m FROM range({minutes})), device
)
SELECT d AS device_id, t AS device_time, t + INTERVAL 2 SECOND AS platform_time,
       t + INTERVAL 3 SECOND AS record_added_at,
       -235000000 + d * 20000 + driven * 40000 AS latitude, -466000000 + d * 20000 + driven * 30000 AS longitude,
       CASE WHEN minute < 40 THEN 2500 + (m * 37 + d * 101) % 6500 ELSE 0 END AS speed,
       (100 + (m + d) % 50) * 10000000 AS altitude,
       CASE WHEN (m + d) % 97 = 0 THEN 2 ELSE 5 + (m + d) % 9 END AS satellites,
       2 AS event_id, 3 AS gps_fix_type, 8 + m % 5 AS hdop
FROM points ORDER BY m, d;

CREATE TABLE raw_telematics_data.states AS
SELECT event_id, device_id, record_added_at, device_time, 'moving' AS state_name, (speed > 0)::int::text AS value
FROM raw_telematics_data.tracking_data_core;

CREATE TABLE raw_telematics_data.inputs AS
SELECT event_id, device_id, record_added_at, device_time, unnest(['fuel_level', 'coolant_temp']) AS sensor_name,
       unnest([(20 + altitude // 10000000 % 50 + hdop * 0.1)::decimal(5, 1)::text, (60 + speed // 300)::text]) AS value
FROM raw_telematics_data.tracking_data_core;

CREATE TABLE raw_business_data.devices AS
SELECT d AS device_id, (860000000000000 + d)::text AS device_imei, d % 11 = 0 AS is_sim_blocked FROM device;

CREATE TABLE raw_business_data.objects AS
SELECT 1000 + d AS object_id, d AS device_id, 'Caminhão ' || d AS object_label, 1 + d % 3 AS group_id,
       false AS is_deleted
FROM device;

CREATE TABLE raw_business_data.vehicles AS
SELECT 5000 + d AS vehicle_id, 1000 + d AS object_id, 'Van ' || d AS vehicle_label,
       (70 + d % 3 * 10)::decimal(18, 0) AS max_speed, (60 + d % 4 * 20)::decimal(18, 0) AS fuel_tank_volume
FROM device WHERE d % 7 <> 0;

CREATE TABLE raw_business_data.sensor_description AS
SELECT d * 10 + n AS sensor_id, d AS device_id, input_label, sensor_label, sensor_type
FROM device, (VALUES (1, 'fuel_level', 'Fuel tank', 'fuel'), (2, 'coolant_temp', 'Coolant', 'temperature'))
    AS sensor (n, input_label, sensor_label, sensor_type)
WHERE d % 8 <> 0 ORDER BY 1;
"""


def fleet(devices: int, hours: int) -> DuckDB:
    if not all(type(number) is int and number > 0 for number in (devices, hours)):
        raise FlowError("devices and hours must be whole numbers above 0.")
    database = DuckDB(None, Schemas(), 300, "the demo fleet")
    with database._connection.cursor() as cursor:
        cursor.execute(_SQL.format(devices=devices, minutes=hours * 60))
    return database
