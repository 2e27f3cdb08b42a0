// The way of an edge, as control points. We draw, and cytoscape finds a press on, the same quadratic curves.

import { type Box, HEIGHT, overlap, type Point, spanning, WIDTH } from "./geometry";

const GUTTER = HEIGHT / 2 + 16;

export function route(from: Point, to: Point, cards: Box[]): Point[] {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const detour = (y: number, turn: number, run: number) => [
    { x: from.x + turn, y: from.y },
    { x: from.x + turn, y },
    { x: from.x + turn + run, y },
    { x: to.x - turn - run, y },
    { x: to.x - turn, y },
    { x: to.x - turn, y: to.y },
  ];
  if (dx < 4) {
    const y = Math.abs(dy) < 2 * GUTTER ? Math.max(from.y, to.y) + GUTTER : from.y + dy / 2;
    return detour(y, 26, -40);
  }
  if (dx > WIDTH) {
    const free = (one: Point, other: Point) => {
      const { x, y, w, h } = spanning(one, other);
      const lane = { x: x + 8, y: y - 4, w: w - 16, h: h + 8 };
      return !cards.some((card) => overlap(card, lane));
    };
    // An edge that would run through cards keeps to a clear row, or else to the gutter between two rows.
    if (!free(from, to)) {
      const rows = [from.y, to.y, from.y + (dy > HEIGHT ? GUTTER : -GUTTER), to.y + GUTTER, to.y - GUTTER];
      const clear = rows.find((y) => free({ x: from.x, y }, { x: to.x, y }));
      return detour(clear ?? rows[2] ?? 0, 17, 40);
    }
  }
  const reach = Math.min(dx * 0.45, 120);
  return [
    { x: from.x + reach, y: from.y },
    { x: to.x - reach, y: to.y },
  ];
}

/** For an edge whose ends lie by `drops` below the middles of their cards, from which the gutters are measured. */
export function orderRoute(from: Point, to: Point, [first = 0, last = 0]: number[], cards: Box[]): Point[] {
  const controls = route({ ...from, y: from.y - first }, { ...to, y: to.y - last }, cards);
  return controls.map(({ x, y }, at) => ({ x, y: at === 0 ? from.y : at === controls.length - 1 ? to.y : y }));
}

/** Each piece as its start, its control point and its end. */
export function pieces(from: Point, controls: Point[], to: Point): [Point, Point, Point][] {
  const between = (one: Point, other: Point) => ({ x: (one.x + other.x) / 2, y: (one.y + other.y) / 2 });
  return controls.map((control, at) => {
    const [before, after] = [controls[at - 1], controls[at + 1]];
    return [before ? between(before, control) : from, control, after ? between(control, after) : to];
  });
}

export function distanceTo(point: Point, from: Point, controls: Point[], to: Point): number {
  let least = Infinity;
  for (const [a, b, c] of pieces(from, controls, to)) {
    const step = 8 / Math.max(16, Math.hypot(c.x - a.x, c.y - a.y));
    for (let t = 0; t <= 1; t += step) {
      const along = (side: "x" | "y") => (1 - t) ** 2 * a[side] + 2 * t * (1 - t) * b[side] + t ** 2 * c[side];
      least = Math.min(least, Math.hypot(along("x") - point.x, along("y") - point.y));
    }
  }
  return least;
}
