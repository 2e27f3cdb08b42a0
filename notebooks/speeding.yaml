version: 2
name: speeding
description: The top speed of each vehicle in each hour in which it passed 80 km/h
cte_nodes:
  - id: points
    type: telematics
    label: GPS points
    description: ''
    position: {x: 0, y: 0}
    sources: []
    params:
      table_name: tracking_data_core
      columns: [device_id, device_time, speed]
  - id: objects
    type: business
    label: Vehicles
    description: ''
    position: {x: 220, y: 120}
    sources: []
    params:
      table_name: objects
      columns: [device_id, object_label]
      key_column: object_id
  - id: fast
    type: filter
    label: Too fast
    description: Speed is stored in km/h times 100
    position: {x: 220, y: 0}
    sources: [points]
    params:
      dynamic_conditions:
        - speed > 8000
  - id: named
    type: sql
    label: Add names
    description: ''
    position: {x: 440, y: 60}
    sources: [fast, objects]
    params:
      join_type: LEFT
      join_condition: fast.device_id = objects.device_id
      select_columns: [fast.*, objects.object_label]
    join_spec:
      - type: left
        on_condition: fast.device_id = objects.device_id
  - id: hourly
    type: resample
    label: Per hour
    description: ''
    position: {x: 660, y: 60}
    sources: [named]
    params:
      interval: 1hour
      aggregations:
        - column: speed
          method: max
        - column: speed
          method: count
      group_by: [object_label]
  - id: speeding
    type: output
    label: Speeding
    description: ''
    position: {x: 880, y: 60}
    sources: [hourly]
    params:
      table_name: speeding
      write_mode: overwrite
edges:
  - {source: points, target: fast}
  - {source: fast, target: named}
  - {source: objects, target: named}
  - {source: named, target: hourly}
  - {source: hourly, target: speeding}
output_node_id: speeding
