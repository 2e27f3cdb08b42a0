// cytoscape's elements: unseen boxes and edges under what we paint, which take the presses.

import type { Core, ElementDefinition, StylesheetJson } from "cytoscape";
import type { Key } from "../selection";
import { centre, HEIGHT, WIDTH } from "./geometry";
import { type Item, isBackdrop, type Scene, type Wire } from "./scene";

export const STYLE = [
  {
    selector: "node",
    style: { shape: "rectangle", width: WIDTH, height: HEIGHT, "z-index": 2, "box-selection": "overlap" },
  },
  // What is taken from an element's data is slow to apply, so cards and straight edges have none.
  { selector: "node[layer < 2]", style: { width: "data(w)", height: "data(h)", "z-index": "data(layer)" } },
  { selector: "node[layer = 0]", style: { "box-selection": "contain" } },
  {
    selector: "edge",
    style: {
      width: 2,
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
  { selector: "edge[start]", style: { "source-endpoint": "data(start)" } },
] as StylesheetJson;

function ofItem(item: Item): ElementDefinition {
  const { key, grip } = item;
  const layer = isBackdrop(item) ? 0 : item.kind === "card" ? 2 : 1;
  return { group: "nodes", data: { id: key, w: grip.w, h: grip.h, layer }, position: centre(grip) };
}

function ofWire({ id, source, target, from, to, controls, orderings }: Wire): ElementDefinition {
  const [dx, dy, middle] = [to.x - from.x, to.y - from.y, centre(target.grip)];
  const length = Math.hypot(dx, dy) || 1;
  const origin = centre(source.grip);
  const bends = {
    ...(orderings.length > 0 && { start: `${from.x - origin.x}px ${from.y - origin.y}px` }),
    bent: orderings.length > 0 || to.y !== middle.y || controls.some(({ y }) => y !== to.y),
    port: `${to.x - middle.x}px ${to.y - middle.y}px`,
    weights: controls.map(({ x, y }) => ((x - from.x) * dx + (y - from.y) * dy) / length ** 2),
    distances: controls.map(({ x, y }) => ((y - from.y) * dx - (x - from.x) * dy) / length),
  };
  return { group: "edges", data: { id, source: source.key, target: target.key, ...bends } };
}

/** All that an element is made from. */
function signature(thing: Item | Wire): number[] {
  if ("key" in thing) return [thing.grip.x, thing.grip.y, thing.grip.w, thing.grip.h, Number(isBackdrop(thing))];
  const { from, controls, to, source, target } = thing;
  const numbers = [from.x, from.y, to.x, to.y, target.box.y, source.box.w, target.box.w];
  for (const { x, y } of controls) numbers.push(x, y);
  return numbers;
}

function same(one: number[] | undefined, other: number[]): boolean {
  return one?.length === other.length && one.every((number, at) => number === other[at]);
}

/** Keeps cytoscape's elements as a scene has them, and touches only those that differ. */
export class Graph {
  /** True while it changes the selection itself, when cytoscape's events are no news. */
  busy = false;
  private shown = new Map<string, number[]>();

  constructor(private readonly cy: Core) {}

  show(scene: Scene): void {
    const { cy } = this;
    const [wanted, fresh] = [new Map<string, number[]>(), [] as ElementDefinition[]];
    cy.batch(() => {
      for (const thing of [...scene.items.values(), ...scene.wires]) {
        const [id, numbers] = ["key" in thing ? thing.key : thing.id, signature(thing)];
        wanted.set(id, numbers);
        if (same(this.shown.get(id), numbers)) continue;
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
    for (const key of keys) if (this.shown.has(key)) this.shown.set(key, []);
  }

  select(keys: ReadonlySet<Key>): void {
    const { cy } = this;
    this.busy = true;
    cy.$(":selected")
      .filter((element) => (element.isNode() ? !keys.has(element.id() as Key) : keys.size > 0))
      .unselect();
    const fresh = [...keys].map((key) => cy.$id(key)).filter((node) => node.nonempty() && !node.selected());
    if (fresh.length) cy.collection(fresh as never).select();
    this.busy = false;
  }
}
