// Far out, a card has no room for its name. Each name that finds a free place is written beside its tile, on a slant.

import { needsAttention } from "./cards";
import { type Box, centre, HEIGHT, WIDTH } from "./geometry";
import { cut, widthOf } from "./letters";
import { font, type Look } from "./look";
import type { Pen } from "./pen";
import { type Item, isBackdrop, nameOf } from "./scene";

export const CAPTION_ROOM = 84;
const MOST = 120;
const CELL = 4;
const LONGEST = 118;
const ANGLE = 50;

export function paintCaptions(pen: Pen, items: Item[], look: Look): void {
  const { zoom } = look;
  const tiles = items.filter((item) => item.kind !== "annotation" && !isBackdrop(item));
  if (tiles.length > MOST || WIDTH * zoom < 8) return;
  const letters = font(look, 11);
  const half = Math.max(HEIGHT * zoom, Math.min(WIDTH * zoom, 20)) / 2;
  const taken = new Set<string>();
  const cells = ({ x, y, w, h }: Box) => {
    const found: string[] = [];
    for (let across = Math.round(x / CELL); across < Math.round((x + w) / CELL); across++) {
      for (let down = Math.round(y / CELL); down < Math.round((y + h) / CELL); down++) found.push(`${across},${down}`);
    }
    return found;
  };
  const middles = tiles.map(({ box }) => centre(box)).map(({ x, y }) => ({ x: x * zoom, y: y * zoom }));
  for (const { x, y } of middles) {
    for (const cell of cells({ x: x - (WIDTH * zoom) / 2, y: y - half, w: WIDTH * zoom, h: 2 * half })) taken.add(cell);
  }
  const [cos, sin] = [Math.cos((ANGLE * Math.PI) / 180), Math.sin((ANGLE * Math.PI) / 180)];
  // From the right, since a caption reaches over what stands to the right of its tile.
  const order = tiles.map((item, at) => ({ item, ...(middles[at] ?? { x: 0, y: 0 }) })).sort((a, b) => b.x - a.x);
  for (const { item, x, y } of order) {
    const name = cut(nameOf(item), LONGEST, letters);
    const hasSignAbove = item.kind === "card" && needsAttention(look.store.stateOf(item.card));
    for (const way of hasSignAbove ? [1, -1] : [-1, 1]) {
      const [start, needed] = [{ x: x - 2, y: y + way * (half + 6) }, [] as string[]];
      for (let along = 5; along < widthOf(name, letters); along += CELL) {
        needed.push(...cells({ x: start.x + along * cos - 4, y: start.y + way * along * sin - 4, w: 8, h: 8 }));
      }
      if (needed.some((cell) => taken.has(cell))) continue;
      for (const cell of needed) taken.add(cell);
      pen.text(name, { x: start.x / zoom, y: start.y / zoom }, { ...letters, size: 11 / zoom, angle: way * ANGLE });
      break;
    }
  }
}
