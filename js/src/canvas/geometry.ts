// The same sizes as in `cteflow_nb/graph/boxes.py`.
export const WIDTH = 180;
export const HEIGHT = 88;
export const PADDING = 16;
export const HEADER = 28;
export const GRID = 20;
export const SMALLEST_ANNOTATION = 40;

export interface Point {
  x: number;
  y: number;
}

export interface Box extends Point {
  w: number;
  h: number;
}

export function around(boxes: Iterable<Box>): Box {
  let [x, y, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const box of boxes) {
    [x, y] = [Math.min(x, box.x), Math.min(y, box.y)];
    [right, bottom] = [Math.max(right, box.x + box.w), Math.max(bottom, box.y + box.h)];
  }
  return x === Infinity ? { x: 0, y: 0, w: 0, h: 0 } : { x, y, w: right - x, h: bottom - y };
}

export function spanning(one: Point, other: Point): Box {
  return around([one, other].map((point) => ({ ...point, w: 0, h: 0 })));
}

export function grown({ x, y, w, h }: Box, by: number): Box {
  return { x: x - by, y: y - by, w: w + 2 * by, h: h + 2 * by };
}

export function square({ x, y }: Point, radius: number): Box {
  return grown({ x, y, w: 0, h: 0 }, radius);
}

export function centre({ x, y, w, h }: Box): Point {
  return { x: x + w / 2, y: y + h / 2 };
}

export function holds(box: Box, { x, y }: Point): boolean {
  return x >= box.x && x <= box.x + box.w && y >= box.y && y <= box.y + box.h;
}

export function overlap(one: Box, other: Box): boolean {
  return one.x < other.x + other.w && other.x < one.x + one.w && one.y < other.y + other.h && other.y < one.y + one.h;
}

export function snapped({ x, y }: Point): Point {
  return { x: Math.round(x / GRID) * GRID, y: Math.round(y / GRID) * GRID };
}

export function inPort(box: Box, index: number, ports: number): Point {
  return { x: box.x, y: box.y + box.h / 2 + (ports > 1 ? (Math.min(index, ports - 1) / (ports - 1) - 0.5) * 32 : 0) };
}

/** Where an ordering edge ends: clear of the edges of rows, and for an open container at its header. */
export function orderPort({ box, grip }: { box: Box; grip: Box }, side: "in" | "out"): Point {
  return { x: side === "in" ? box.x : box.x + box.w, y: box.y + (grip === box ? box.h - 12 : HEADER / 2) };
}

export function outPort(box: Box): Point {
  return { x: box.x + box.w, y: box.y + box.h / 2 };
}
