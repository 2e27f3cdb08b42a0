// What runs add to the picture: breakpoints, the ports of ordering edges, status lines and the heat map.

import { duration, joined, type Line, lineOfGroup, lineOfStep } from "../runs/words";
import { type Box, centre, orderPort, type Point, WIDTH } from "./geometry";
import { cut, widthOf } from "./letters";
import { DETAIL_ZOOM, font, type Look, NAME_ZOOM, steady } from "./look";
import type { Pen } from "./pen";
import { type CardItem, type Item, isBackdrop } from "./scene";

const LINE = 15;

/** Where a thing's status is written: under a card, and over an open container. */
export function statusOf(item: Item): Box {
  const { x, y, w, h } = item.box;
  return { x, y: isBackdrop(item) ? y - LINE + 4 : y + h - 3, w, h: LINE };
}

function paintDiamond(pen: Pen, { x, y }: Point, radius: number, filled: boolean, { theme }: Look): void {
  const path = `M${x - radius} ${y}l${radius} ${-radius}l${radius} ${radius}l${-radius} ${radius}z`;
  pen.path(path, { fill: filled ? theme.order : theme.surface, stroke: theme.order, width: 1.5 });
}

function paintBreakpoint(pen: Pen, { x, y }: Box, look: Look): void {
  const far = Math.min(steady(6.5, look), WIDTH / 5);
  const [near, side] = [far * 0.586, far * 0.828];
  const path = `M${x - side / 2} ${y - far}h${side}l${near} ${near}v${side}l${-near} ${near}h${-side}l${-near} ${-near}v${-side}z`;
  pen.path(path, { fill: look.theme.error, stroke: look.theme.surface, width: far / 5 });
}

function paintLine(pen: Pen, item: Item, { words, tone }: Line, look: Look): void {
  const [{ theme }, box] = [look, statusOf(item)];
  const letters = font(look, 10, { colour: tone === "muted" ? theme.muted : theme.text, align: "center" });
  const [shown, middle] = [cut(words, box.w + 14, letters), centre(box)];
  const w = widthOf(shown, letters) + 12;
  const stroke = tone === "muted" ? theme.border : theme[tone];
  pen.rect({ ...box, x: middle.x - w / 2, w }, LINE / 2, { fill: theme.surface, stroke });
  pen.text(shown, { x: middle.x, y: middle.y + 0.5 }, letters);
}

/** A card is tinted by the share of its runs that failed, or else by its mean time. */
function paintHeat(pen: Pen, { box, card }: CardItem, { store, theme }: Look): Line | undefined {
  const past = store.progress.statistics.get(card.id);
  if (!past) return undefined;
  const { failures, count, mean } = past;
  const share = failures ? 0.3 + (0.7 * failures) / count : (mean ?? 0) / (store.progress.longest || 1);
  pen.rect(box, 8, { fill: failures ? theme.error : theme.warning, alpha: 0.02 + 0.4 * share });
  const words = joined(`${failures} of ${count} failed`, mean !== null && `avg ${duration(mean)}`);
  return { words, tone: failures ? "error" : "muted" };
}

export function paintRuns(pen: Pen, items: Item[], look: Look): void {
  const { store, zoom } = look;
  for (const item of items) {
    if (item.kind === "annotation") continue;
    const active = look.hovered === item.key && store.editable;
    let line: Line | undefined;
    if (item.kind === "card") {
      if (look.heat) line = paintHeat(pen, item, look);
      else if (zoom >= DETAIL_ZOOM) line = lineOfStep(store, item.card);
      if (item.card.handling?.breakpoint) paintBreakpoint(pen, item.box, look);
      if (active && zoom >= NAME_ZOOM) paintDiamond(pen, orderPort(item, "out"), 5.5, false, look);
    } else if (item.container.execution && zoom >= NAME_ZOOM) {
      for (const side of ["in", "out"] as const) paintDiamond(pen, orderPort(item, side), 7, active, look);
      line = lineOfGroup(store, item.container, item.members);
    }
    if (line && zoom >= DETAIL_ZOOM) paintLine(pen, item, line, look);
  }
}
