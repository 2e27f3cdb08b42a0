version: 2
workflow_id: 3f0c9a52-6d1e-4b7a-9c55-0e8d2a41b7f3
name: Zone visits
description: How far each device moved inside each zone, with bare ids in its SQL and
  no Output node
cte_nodes:
- id: points
  type: telematics
  label: Good fixes
  description: ''
  position:
    x: 80.0
    y: 100.0
  sources: []
  params:
    columns: [device_id, device_time, latitude, longitude]
    table_name: tracking_data_core
    time_column: device_time
    filter_condition: satellites >= 3
    time_window_minutes: 2880
- id: moving
  type: telematics
  label: Moving
  description: ''
  position: {x: 80.0, y: 260.0}
  sources: []
  params: {columns: ['*'], table_name: states, filter_condition: value = '1', time_window_minutes: ''}
- id: sql_1
  type: sql
  label: While moving
  description: ''
  position: {x: 380.5, y: 180.0}
  width: 250
  height: 400
  sources: [points, moving]
  params:
    join_spec:
    - type: inner
      on_condition: points.device_id = moving.device_id AND points.device_time = moving.device_time
    join_type: INNER
    join_condition: points.device_id = moving.device_id AND points.device_time = moving.device_time
    select_columns: [points.*]
  join_spec:
  - type: inner
    on_condition: points.device_id = moving.device_id AND points.device_time = moving.device_time
- id: arithmetic_1
  type: arithmetic
  label: Geometry
  description: ''
  position: {x: 680.0, y: 180.0}
  sources: [sql_1]
  params:
    expressions:
    - {column: latitude, expression: 'ST_Point(longitude / 1e7, latitude / 1e7, 4326)', expression_alias: p}
- id: custom_1
  type: custom
  label: Per zone
  description: ''
  position: {x: 980.0, y: 180.0}
  sources: [arithmetic_1]
  params:
    custom_sql: "SELECT z.zone_label, a.device_id, count(*) AS points,\n    round(ST_Length(ST_MakeLine(p\
      \ ORDER BY device_time)::geography)) AS metres\nFROM arithmetic_1 a\nJOIN business_data.zones_geom z\
      \ ON ST_DWithin(p::geography, z.zone_geom, 0)\nGROUP BY 1, 2\nORDER BY 1, 2"
edges:
- {source: points, target: sql_1}
- {source: moving, target: sql_1}
- {source: sql_1, target: arithmetic_1}
- {source: arithmetic_1, target: custom_1}
output_node_id: custom_1
viewport: {x: 12.345678901234567, y: -3, zoom: 0.5}
schedule: {cron: 30 2 * * *, timezone: America/Sao_Paulo}
