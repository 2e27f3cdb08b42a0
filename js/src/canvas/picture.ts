// A scene's layers: backdrops, then edges, then what stands on them.

import { paintCaptions } from "./captions";
import { paintCard } from "./cards";
import { paintAnnotation, paintContainer } from "./frames";
import type { Point } from "./geometry";
import { type Look, NAME_ZOOM, steady } from "./look";
import type { Ink, Pen } from "./pen";
import { pieces } from "./routes";
import { paintRuns } from "./runs";
import { type Item, isBackdrop, type Wire } from "./scene";

type Curve = Pick<Wire, "from" | "controls" | "to">;

export const ORDER_DASH = [9, 5, 1, 5];
const farPaths = new WeakMap<Wire, string>();

function paintItem(pen: Pen, item: Item, look: Look): void {
  if (item.kind === "card") paintCard(pen, item, look);
  else if (item.kind === "container") paintContainer(pen, item, look);
  else paintAnnotation(pen, item, look);
}

export function paintBackdrops(pen: Pen, items: Item[], look: Look): void {
  for (const item of items) if (isBackdrop(item)) paintItem(pen, item, look);
}

export function paintSolids(pen: Pen, items: Item[], look: Look): void {
  for (const item of items) if (!isBackdrop(item)) paintItem(pen, item, look);
  paintRuns(pen, items, look);
  if (look.zoom < NAME_ZOOM) paintCaptions(pen, items, look);
}

function pathOf({ from, controls, to }: Curve): string {
  const at = ({ x, y }: Point) => `${+x.toFixed(1)} ${+y.toFixed(1)}`;
  if (controls.every(({ y }) => y === from.y && y === to.y)) return `M${at(from)}L${at(to)}`;
  const curves = pieces(from, controls, to).map(([, control, end]) => `Q${at(control)} ${at(end)}`);
  return `M${at(from)}${curves.join("")}`;
}

export function paintCurve(pen: Pen, curve: Curve, ink: Ink): void {
  pen.path(pathOf(curve), ink);
}

export function paintWire(pen: Pen, wire: Wire, ink: Ink): void {
  const { x, y } = wire.to;
  paintCurve(pen, wire, wire.orderings.length ? { ...ink, dash: ORDER_DASH } : ink);
  if (wire.orderings.length) pen.path(`M${x - 8} ${y - 5}l7 5l-7 5`, ink);
  else pen.path(`M${x} ${y}l-9 -4.5v9z`, { fill: ink.stroke });
}

/** Far out, edges are plain lines of a steady width. */
export function paintWires(pen: Pen, wires: Wire[], look: Look): void {
  const [{ theme }, far] = [look, look.zoom < NAME_ZOOM];
  if (far) {
    for (const wire of wires) if (!farPaths.has(wire)) farPaths.set(wire, wire.orderings.length ? "" : pathOf(wire));
    // A line of under a pixel is drawn many times faster.
    pen.path(wires.map((wire) => farPaths.get(wire)).join(""), { stroke: theme.edge, width: steady(0.9, look) });
  }
  for (const wire of wires) {
    if (wire.cycle) paintWire(pen, wire, { stroke: theme.error, width: steady(2, look), dash: [6, 6] });
    else if (wire.orderings.length) paintWire(pen, wire, { stroke: theme.order, width: steady(far ? 0.9 : 1.6, look) });
    else if (!far) paintWire(pen, wire, { stroke: theme.edge, width: 2, dash: wire.idle ? [1, 6] : undefined });
  }
}
