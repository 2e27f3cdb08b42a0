version: 2
name: canvas
description: ''
cte_nodes:
  - id: src
    type: telematics
    label: src
    description: ''
    position: {x: 0, y: 0}
    sources: []
    params:
      table_name: readings
  - id: fast
    type: filter
    label: fast
    description: ''
    position: {x: 220, y: 0}
    sources: [src]
    params:
      dynamic_conditions:
        - speed > 20
edges:
  - {source: src, target: fast}
viewport: {x: 40, y: 60, zoom: 1.5}
x-cteflow:
  version: 1
  nodes:
    src: {colour: green, owner: ana}
    fast: {disabled: true}
  containers:
    - id: container_1
      label: Posições
      members: [src, fast]
      collapsed: true
      owner: ana
  notes:
    - id: note_1
      text: |-
        Velocidade
        em km/h
      x: 15
      y: 200
      width: 200
      height: 100
      colour: yellow
      owner: ana
  highlights:
    - id: highlight_1
      label: Entrada
      x: -40
      y: -80
      width: 480
      height: 220
