// Cards are painted on one canvas over cytoscape's, which is many times faster than an image a node.

import { count } from "../dom";
import { STATES, type State, shortly, sizeInWords } from "../facts";
import { ICONS } from "../icons";
import type { Card } from "../types";
import { type Box, centre, HEIGHT, inPort, outPort, square, WIDTH } from "./geometry";
import { cut, widthOf, wrap } from "./letters";
import { DETAIL_ZOOM, font, type Look, NAME_ZOOM, paintSelection, steady } from "./look";
import type { Pen } from "./pen";
import type { CardItem } from "./scene";
import { hue } from "./theme";

const FOOT = 63;
const CHIP = 18;

/** The chips at a card's foot. One with no input stands for all but the first. */
export function chips(box: Box, inputs: Card[]): { inputs: { box: Box; input?: Card }[]; output: Box } {
  const y = box.y + FOOT + 3;
  const shown = inputs.length > 2 ? [inputs[0], undefined] : inputs;
  const x = box.x + 7 + shown.length * (CHIP + 2);
  return {
    inputs: shown.map((input, at) => ({ input, box: { x: box.x + 7 + at * (CHIP + 2), y, w: CHIP, h: CHIP } })),
    output: { x, y, w: box.x + WIDTH - 9 - x, h: CHIP },
  };
}

export function paintCard(pen: Pen, { key, box, card }: CardItem, look: Look): void {
  const { store, theme, zoom } = look;
  const [type, state] = [store.typeOf(card), store.stateOf(card)];
  const off = state === "disabled" || state === "idle";
  const colour = off ? theme.edge : type.colour;
  paintSelection(pen, key, box, look);
  if (zoom < NAME_ZOOM) {
    paintTile(pen, box, hue(card.colour) ?? colour, type.icon, look);
  } else {
    const faulty = STATES[state].tone === "error";
    const live = state === "held" || (state === "running" && store.progress.steps.has(card.id));
    const stroke =
      faulty || live
        ? theme[STATES[state].tone]
        : (hue(card.colour) ?? (look.hovered === key || off ? colour : theme.border));
    const dash = off || card.cycle !== null ? [steady(5, look), steady(4, look)] : undefined;
    pen.rect(box, 8, { fill: off ? theme.canvas : theme.surface });
    if (card.colour) pen.rect(box, 8, { fill: hue(card.colour), alpha: 0.15 });
    pen.rect(box, 8, { stroke, dash, width: steady(faulty || live || card.colour ? 1.8 : 1, look) });
    if (zoom >= DETAIL_ZOOM) paintDetails(pen, box, card, state, colour, look);
    else paintName(pen, box, card.label || card.id, type.icon, colour, look);
    paintPorts(pen, box, type.inputs ?? 1, card.sources.length, look.hovered === key && store.editable, look);
  }
  paintState(pen, box, state, look);
}

function paintDetails(pen: Pen, box: Box, card: Card, state: State, colour: string, look: Look): void {
  const { store, theme } = look;
  const [type, at] = [store.typeOf(card), (x: number, y: number) => ({ x: box.x + x, y: box.y + y })];
  const [name, small] = [font(look, 12.5, { bold: true }), font(look, 10.5, { colour: theme.muted })];
  const plain = { ...small, size: 11.5 };
  const note = state === "disabled" ? "disabled" : card.handling?.conditions.length && "conditional";
  const ending = note ? ` · ${note}` : "";
  const kind = cut(type.title, WIDTH - 62 - widthOf(ending, small), small) + ending;
  pen.rect({ ...at(8, 8), w: 27, h: 27 }, 6, { fill: colour });
  pen.icon(type.icon, at(12.5, 12.5), 18, "#fff");
  pen.text(kind, at(41, 14), small);
  if (card.id === store.status.result) pen.icon(ICONS.flag, at(45 + widthOf(kind, small), 8), 11, theme.muted);
  pen.text(cut(card.label || card.id, WIDTH - 47, name), at(41, 29), name);
  pen.text(cut(card.summary || "Not set up yet", WIDTH - 18, plain), at(9, 50), plain);
  pen.rect({ ...at(1, FOOT - 1), w: WIDTH - 2, h: 1 }, 0, { fill: theme.border, alpha: 0.55 });
  paintFoot(pen, box, card, look);
}

function paintFoot(pen: Pen, box: Box, card: Card, look: Look): void {
  const { store, theme } = look;
  const [size, { inputs, output }] = [store.sizeOf(card), chips(box, store.inputsOf(card))];
  for (const chip of inputs) {
    const type = chip.input && store.typeOf(chip.input);
    pen.rect(chip.box, 4, { fill: type?.colour ?? theme.edge, alpha: 0.16 });
    if (type) pen.icon(type.icon, { x: chip.box.x + 3, y: chip.box.y + 3 }, 12, theme.muted);
    else pen.text(`+${card.sources.length - 1}`, centre(chip.box), font(look, 9.5, { align: "center" }));
  }
  const letters = font(look, 10.5, { align: "end", colour: size ? theme.text : theme.muted });
  let words = size ? sizeInWords(size) : store.factsOf(card).idle ? "No rows" : "Output";
  const stale = store.staleSizeOf(card);
  if (stale) words = `was ${shortly(stale)} row${stale.rows === 1 ? "" : "s"}`;
  if (size && widthOf(words, letters) > output.w) words = `${shortly(size)} rows · ${count(size.columns, "col")}`;
  const [right, width] = [output.x + output.w, widthOf(words, letters)];
  pen.text(cut(words, output.w, letters), { x: right, y: output.y + CHIP / 2 + 0.5 }, letters);
  if (width + 18 <= output.w) pen.icon(ICONS.table, { x: right - width - 16, y: output.y + 3 }, 12, theme.muted);
}

/** Zoomed out, a card is its icon and its name, in letters that stay readable. */
export function paintName(pen: Pen, box: Box, name: string, icon: string, colour: string, look: Look): void {
  const letters = font(look, 10.5 / look.zoom, { bold: look.zoom > 0.45, align: "center" });
  const lines = wrap(name, WIDTH - 14, 2, letters);
  const [side, middle] = [steady(15, look), centre(box)];
  const tile = { x: box.x + 8, y: box.y - side * 0.6, w: side, h: side };
  pen.rect(tile, side / 4, { fill: colour });
  pen.icon(icon, { x: tile.x + side * 0.14, y: tile.y + side * 0.14 }, side * 0.72, "#fff");
  lines.forEach((line, at) => {
    pen.text(line, { x: middle.x, y: middle.y + 5 + (at - (lines.length - 1) / 2) * letters.size * 1.1 }, letters);
  });
}

export function paintTile(pen: Pen, box: Box, colour: string, icon: string, { zoom }: Look): void {
  const side = Math.min(WIDTH * 0.72, 16 / zoom);
  const [h, middle] = [Math.max(HEIGHT, Math.min(WIDTH, 20 / zoom)), centre(box)];
  if (side * zoom < 10) pen.rect(box, 0, { fill: colour });
  else {
    pen.rect({ ...box, y: middle.y - h / 2, h }, 4 / zoom, { fill: colour });
    pen.icon(icon, square(middle, side / 2), side, "#fff");
  }
}

function paintPorts(pen: Pen, box: Box, ports: number, filled: number, active: boolean, { theme }: Look): void {
  for (let at = 0; at < ports; at++) {
    const fill = at < filled ? theme.edge : theme.surface;
    pen.rect(square(inPort(box, at, ports), 4), 4, { fill, stroke: theme.edge, width: 1.5 });
  }
  const [radius, stroke] = active ? [7, theme.accent] : [5, theme.edge];
  pen.rect(square(outPort(box), radius), radius, { fill: active ? stroke : theme.surface, stroke, width: 1.5 });
}

export function needsAttention(state: State): boolean {
  return !["ready", "unchecked", "waiting", "queued"].includes(state);
}

/** Each state has a shape of its own. Zoomed out, only those that need attention are shown, at a steady size. */
export function paintState(pen: Pen, box: Box, state: State, look: Look): void {
  const { icon, tone } = STATES[state];
  const colour = look.theme[tone];
  if (look.zoom >= DETAIL_ZOOM) pen.icon(icon, { x: box.x + WIDTH - 21, y: box.y + 6 }, 15, colour);
  else if (needsAttention(state)) {
    const radius = Math.min(steady(7, look), WIDTH);
    const disc = square({ x: box.x + WIDTH - 10, y: box.y + HEIGHT / 2 - Math.max(HEIGHT / 2, radius * 1.4) }, radius);
    pen.rect(disc, disc.w / 2, { fill: look.theme.surface });
    pen.icon(icon, disc, disc.w, colour);
  }
}
