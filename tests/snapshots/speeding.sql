WITH

-- Last 12 hours
a_tracking_data_core AS (
    SELECT *
    FROM raw_telematics_data.tracking_data_core
    WHERE device_time >= now() - INTERVAL '720 minutes'
),

-- Business
a_objects AS (
    SELECT device_id, object_label
    FROM raw_business_data.objects
),

-- Filter
-- Speed is in km/h times 100
a_filter_1 AS (
    SELECT *
    FROM a_tracking_data_core
    WHERE device_time >= TIMESTAMPTZ '2024-01-01 00:00:00+00:00'
      AND (speed > 8000)
),

-- Join
a_join_1 AS (
    SELECT a_filter_1.*, a_objects.device_id AS device_id_2, a_objects.object_label
    FROM a_filter_1
    LEFT JOIN a_objects ON (a_filter_1.device_id = a_objects.device_id)
),

-- Resample
a_resample_1 AS (
    SELECT
        date_bin(INTERVAL '1 hour', device_time, TIMESTAMPTZ '1970-01-01 00:00:00+00') AS device_time,
        object_label,
        max(speed) AS speed_max,
        (array_agg(speed ORDER BY device_time DESC NULLS LAST, speed DESC) FILTER (WHERE speed IS NOT NULL))[1] AS speed_last
    FROM a_join_1
    GROUP BY 1, 2
    ORDER BY 1, 2
),

-- Arithmetic
a_arithmetic_1 AS (
    SELECT device_time, object_label, (speed_max / 100.0) AS speed_max, speed_last
    FROM a_resample_1
),

-- Output
a_output_1 AS (
    SELECT *
    FROM a_arithmetic_1
)

SELECT *
FROM a_output_1
