// cytoscape's elements: unseen boxes that carry what we paint, and the edges between them.

import type { Core, ElementDefinition, StylesheetJson } from "cytoscape";
import type { Key } from "../selection";
import { centre, HEIGHT, WIDTH } from "./geometry";
import { type Item, isBackdrop, type Scene, type Wire } from "./scene";
import type { Theme } from "./theme";

export function stylesheet(theme: Theme): StylesheetJson {
  const coloured = (colour: string) => ({ "line-color": colour, "target-arrow-color": colour });
  const sheet = [
    {
      selector: "core",
      style: {
        "active-bg-opacity": 0,
        "selection-box-color": theme.accent,
        "selection-box-border-color": theme.accent,
        "selection-box-opacity": 0.2,
      },
    },
    {
      selector: "node",
      style: {
        shape: "rectangle",
        width: WIDTH,
        height: HEIGHT,
        "z-index": 2,
        "background-opacity": 0,
        "overlay-opacity": 0,
        "box-selection": "overlap",
      },
    },
    // What is taken from an element's data is slow to apply, so cards and straight edges have none.
    { selector: "node[layer < 2]", style: { width: "data(w)", height: "data(h)", "z-index": "data(layer)" } },
    { selector: "node[layer = 0]", style: { "box-selection": "contain" } },
    {
      selector: "edge",
      style: {
        ...coloured(theme.edge),
        width: 2,
        "target-arrow-shape": "triangle",
        "arrow-scale": 0.9,
        "overlay-opacity": 0,
        "box-selection": "none",
        "curve-style": "straight",
        "source-endpoint": `${WIDTH / 2}px 0px`,
        "target-endpoint": `${-WIDTH / 2 - 4}px 0px`,
      },
    },
    {
      selector: "edge[?bent]",
      style: {
        "curve-style": "unbundled-bezier",
        "edge-distances": "endpoints",
        "target-endpoint": "data(port)",
        "control-point-weights": "data(weights)",
        "control-point-distances": "data(distances)",
      },
    },
    { selector: "edge[?idle]", style: { "line-style": "dashed", "line-dash-pattern": [2, 5] } },
    { selector: "edge[?cycle]", style: { ...coloured(theme.error), "line-style": "dashed", width: 2.5 } },
    { selector: "edge:selected", style: { ...coloured(theme.accent), width: 3 } },
  ];
  return sheet as StylesheetJson;
}

function ofItem(item: Item): ElementDefinition {
  const { key, grip } = item;
  const layer = isBackdrop(item) ? 0 : item.kind === "card" ? 2 : 1;
  return { group: "nodes", data: { id: key, w: grip.w, h: grip.h, layer }, position: centre(grip) };
}

function ofWire({ id, source, target, from, to, controls, cycle, idle }: Wire): ElementDefinition {
  const [dx, dy, middle] = [to.x - from.x, to.y - from.y, centre(target.box)];
  const length = Math.hypot(dx, dy) || 1;
  const bends = {
    bent: to.y !== middle.y || controls.some(({ y }) => y !== to.y),
    port: `${to.x - middle.x}px ${to.y - middle.y}px`,
    weights: controls.map(({ x, y }) => ((x - from.x) * dx + (y - from.y) * dy) / length ** 2),
    distances: controls.map(({ x, y }) => ((y - from.y) * dx - (x - from.x) * dy) / length),
  };
  return { group: "edges", data: { id, source: source.key, target: target.key, cycle, idle, ...bends } };
}

/** All that an element is made from. */
function signature(thing: Item | Wire): string {
  if ("key" in thing) return `${Object.values(thing.grip)} ${isBackdrop(thing)}`;
  const { from, controls, to, target, cycle, idle } = thing;
  return `${[from, ...controls, to].map(({ x, y }) => `${x} ${y}`)} ${target.box.y} ${cycle} ${idle}`;
}

/** Keeps cytoscape's elements as a scene has them, and touches only those that differ. */
export class Graph {
  /** True while it changes the selection itself, when cytoscape's events are no news. */
  busy = false;
  private shown = new Map<string, string>();

  constructor(private readonly cy: Core) {}

  show(scene: Scene): void {
    const { cy } = this;
    const [wanted, fresh] = [new Map<string, string>(), [] as ElementDefinition[]];
    cy.batch(() => {
      for (const thing of [...scene.items.values(), ...scene.wires]) {
        const [id, text] = ["key" in thing ? thing.key : thing.id, signature(thing)];
        wanted.set(id, text);
        if (this.shown.get(id) === text) continue;
        const element = "key" in thing ? ofItem(thing) : ofWire(thing);
        const { id: _, source: __, target: ___, ...data } = element.data;
        if (!this.shown.has(id)) fresh.push(element);
        else if (element.position) cy.$id(id).data(data).position(element.position);
        else cy.$id(id).data(data);
      }
      if (this.shown.size + fresh.length > wanted.size) cy.filter((element) => !wanted.has(element.id())).remove();
      if (fresh.length) cy.add(fresh);
    });
    this.shown = wanted;
  }

  /** cytoscape has moved these by itself, so what was last given to it says nothing of where they are. */
  distrust(keys: Iterable<string>): void {
    for (const key of keys) if (this.shown.has(key)) this.shown.set(key, "");
  }

  select(keys: ReadonlySet<Key>): void {
    const { cy } = this;
    this.busy = true;
    cy.$(":selected")
      .filter((element) => (element.isNode() ? !keys.has(element.id() as Key) : keys.size > 0))
      .unselect();
    if (keys.size)
      cy.nodes()
        .filter((node) => keys.has(node.id() as Key) && !node.selected())
        .select();
    this.busy = false;
  }
}
