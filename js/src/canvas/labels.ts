// What is written beside the cards: the rows on each edge, what counting has found, and the path of a column.

import { compact, shortly } from "../facts";
import { type Box, centre, grown, square, WIDTH } from "./geometry";
import { cut, widthOf } from "./letters";
import { DETAIL_ZOOM, font, type Look, NAME_ZOOM, steady } from "./look";
import type { Pen } from "./pen";
import type { Item, Wire } from "./scene";

const COUNT_ZOOM = 0.42;

/** A word on the top edge of a card, ending at its right; on the bottom edge where the card's icon is on the top one. */
function paintPill(pen: Pen, box: Box, words: string, colour: string, look: Look): void {
  const letters = font(look, steady(10.5, look), { colour, bold: true, align: "end" });
  const [shown, pad] = [cut(words, WIDTH - 20, letters), letters.size * 0.7];
  const [width, right] = [widthOf(shown, letters), box.x + WIDTH - 26];
  const y = look.zoom < DETAIL_ZOOM ? box.y + box.h + pad * 0.4 : box.y - pad * 0.4;
  const pill = { ...square({ x: right - width, y }, pad), w: width + 2 * pad };
  pen.rect(pill, pad, { fill: look.theme.surface, stroke: colour });
  pen.text(shown, { x: right, y: pill.y + pad + 0.5 }, letters);
}

export function paintCounts(pen: Pen, items: Item[], wires: Wire[], look: Look): void {
  const { store, theme, zoom } = look;
  if (zoom < NAME_ZOOM) return;
  for (const item of items) {
    const size = item.kind === "card" ? store.sizeOf(item.card) : undefined;
    const { join, failing } = size ?? {};
    const times = join?.times && (join.times < 1.05 ? "repeats rows" : `×${compact(join.times)} rows`);
    const words = failing
      ? `${compact(failing)} fail`
      : times || (join?.findings.some(({ grave }) => grave) && "unmatched");
    if (words) paintPill(pen, item.box, words, theme.warning, look);
    else if (size && zoom < DETAIL_ZOOM && zoom >= COUNT_ZOOM) {
      const at = { x: centre(item.box).x, y: item.box.y + item.box.h + steady(8, look) };
      pen.text(shortly(size), at, font(look, steady(10, look), { colour: theme.muted, align: "center" }));
    }
  }
  if (zoom < DETAIL_ZOOM) return;
  const letters = font(look, 9.5, { colour: theme.muted });
  for (const { source, from, to, edges } of wires) {
    const size = edges.length === 1 && source.kind === "card" && store.sizeOf(source.card);
    const words = size && shortly(size);
    if (!words || to.x - from.x <= 30) continue;
    const at = { x: from.x + 6, y: from.y + (to.y < from.y ? 13 : -12) };
    if (source.kind === "card" && source.card.container)
      pen.rect({ x: at.x - 1, y: at.y - 6, w: widthOf(words, letters) + 2, h: 12 }, 3, { fill: theme.canvas });
    pen.text(words, at, letters);
  }
}

/** The steps that a column does not pass through fade, and the others say by which name it passes. */
export function paintTrace(pen: Pen, items: Item[], look: Look): void {
  const { store, theme, zoom } = look;
  const columns = new Map(Object.entries(store.trace?.columns ?? {}));
  for (const item of items) {
    if (item.kind !== "card") continue;
    const names = columns.get(item.card.id);
    if (!names) pen.rect(grown(item.box, 7), 12, { fill: theme.canvas, alpha: 0.7 });
    else if (zoom >= NAME_ZOOM) paintPill(pen, item.box, names.join(", "), theme.accent, look);
  }
}
