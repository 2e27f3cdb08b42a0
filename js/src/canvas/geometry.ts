import type { Position } from "cytoscape";

// The same size as in `cteflow_nb/graph/layout.py`.
export const WIDTH = 168;
export const HEIGHT = 62;

/** How far below a card's middle its input of this number is. */
export function portOffset(index: number, ports: number): number {
  return ports > 1 ? (index / (ports - 1) - 0.5) * 26 : 0;
}

/** The control points of an S-shaped edge, in the terms that cytoscape takes them. */
export function curve(from: Position, to: Position): { weights: number[]; distances: number[] } {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(dx, dy) || 1;
  const reach = dx > 0 ? Math.min(dx * 0.45, 120) : 70;
  // An edge that would run along a row of cards goes around them.
  const level = Math.abs(dy) < HEIGHT;
  const bow = level && dx < 0 ? HEIGHT * 1.2 : level && dx > WIDTH + 70 ? -HEIGHT : 0;
  const points = [
    { x: bow < 0 ? 25 : reach, y: bow },
    ...(bow < 0 ? [{ x: dx / 2, y: dy / 2 + bow }] : []),
    { x: dx - (bow < 0 ? 25 : reach), y: dy + bow },
  ];
  return {
    weights: points.map(({ x, y }) => (x * dx + y * dy) / length ** 2),
    distances: points.map(({ x, y }) => (y * dx - x * dy) / length),
  };
}
