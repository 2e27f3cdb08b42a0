// Cards are painted on one canvas over cytoscape's, which is many times faster than an image a node.

import type { Position } from "cytoscape";
import { ICONS } from "../dom";
import type { Card, NodeType } from "../types";
import { HEIGHT, portOffset, WIDTH } from "./geometry";
import type { Theme } from "./theme";

type Pen = CanvasRenderingContext2D;

export interface Look {
  theme: Theme;
  zoom: number;
  selected: boolean;
  hovered: boolean;
  isResult: boolean;
}

export const DETAIL_ZOOM = 0.6;

export function paintCard(pen: Pen, centre: Position, card: Card, type: NodeType, look: Look): void {
  const { theme, zoom } = look;
  const faulty = card.problems.some((problem) => problem.severity === "error");
  pen.save();
  pen.translate(centre.x - WIDTH / 2, centre.y - HEIGHT / 2);
  if (look.selected) {
    box(pen, -4, -4, WIDTH + 8, HEIGHT + 8, 11);
    stroke(pen, theme.accent, 2 / Math.min(zoom, 1));
  }
  box(pen, 0, 0, WIDTH, HEIGHT, 8);
  paint(pen, theme.surface);
  if (zoom < DETAIL_ZOOM) {
    pen.globalAlpha = zoom < 0.3 ? 0.85 : 0.16;
    paint(pen, type.colour);
    pen.globalAlpha = 1;
  }
  pen.setLineDash(card.cycle === null ? [] : [6, 4]);
  const outline = faulty ? theme.error : look.hovered || zoom < DETAIL_ZOOM ? type.colour : theme.border;
  stroke(pen, outline, (faulty ? 2 : 1) / Math.min(zoom, 1));
  pen.setLineDash([]);
  pen.textBaseline = "middle";
  if (zoom >= DETAIL_ZOOM) paintDetails(pen, card, type, look);
  else if (zoom >= 0.3) paintName(pen, card.label || card.id, look);
  if (zoom >= 0.3) paintPorts(pen, card, type, look);
  if (card.problems.length) paintBadge(pen, card.problems.length, faulty, look);
  pen.restore();
}

function paintDetails(pen: Pen, card: Card, type: NodeType, { theme, isResult, zoom }: Look): void {
  const font = (size: number, least: number) => `${Math.max(size, least / zoom)}px ${theme.font}`;
  box(pen, 10, 9, 22, 22, 5);
  paint(pen, type.colour);
  paintIcon(pen, type.icon, 13, 12, 16, "#fff");
  if (isResult) paintIcon(pen, ICONS.flag, WIDTH - 22, 14, 13, theme.muted);
  write(pen, card.label || card.id, 38, 21, WIDTH - (isResult ? 62 : 46), `600 ${font(12.5, 10)}`, theme.text);
  write(pen, card.summary || type.title, 11, 46, WIDTH - 20, font(11.5, 9.5), theme.muted);
}

/** Zoomed out, a card is just its name, in letters that stay readable. */
function paintName(pen: Pen, name: string, { theme, zoom }: Look): void {
  const size = Math.min(24, 11 / zoom);
  const font = `600 ${size}px ${theme.font}`;
  pen.font = font;
  pen.textAlign = "center";
  const words = name.match(/[^\s_]*[\s_]*/g) ?? [];
  let first = words.shift() ?? "";
  while (words.length && pen.measureText(first + words[0]).width <= WIDTH - 16) first += words.shift();
  const lines = [first, words.join("")].filter(Boolean);
  lines.forEach((line, at) => {
    const y = HEIGHT / 2 + (at - (lines.length - 1) / 2) * size * 1.05 + 1;
    write(pen, line.trim(), WIDTH / 2, y, WIDTH - 16, font, theme.text);
  });
}

function paintPorts(pen: Pen, card: Card, type: NodeType, { theme, hovered, selected }: Look): void {
  const ports = type.inputs ?? 1;
  for (let at = 0; at < ports; at++) {
    disc(pen, 0, HEIGHT / 2 + portOffset(at, ports), 4);
    paint(pen, at < card.sources.length ? theme.edge : theme.surface);
    stroke(pen, theme.edge, 1.5);
  }
  const active = hovered || selected;
  disc(pen, WIDTH, HEIGHT / 2, active ? 8 : 5);
  paint(pen, active ? theme.accent : theme.surface);
  stroke(pen, active ? theme.accent : theme.edge, 1.5);
  if (active) paintIcon(pen, ICONS.plus, WIDTH - 6, HEIGHT / 2 - 6, 12, theme.surface);
}

function paintBadge(pen: Pen, problems: number, faulty: boolean, { theme, zoom }: Look): void {
  const size = 9 / Math.max(Math.min(zoom, 1), 0.3);
  disc(pen, WIDTH - 8, 0, size);
  paint(pen, faulty ? theme.error : theme.warning);
  pen.textAlign = "center";
  const text = faulty ? String(Math.min(problems, 9)) : "!";
  write(pen, text, WIDTH - 8, size / 12, size * 2, `700 ${size * 1.3}px ${theme.font}`, theme.surface);
}

export function paintLink(pen: Pen, from: Position, to: Position, theme: Theme): void {
  pen.beginPath();
  pen.moveTo(from.x, from.y);
  pen.bezierCurveTo(from.x + 50, from.y, to.x - 50, to.y, to.x, to.y);
  stroke(pen, theme.accent, 2);
  disc(pen, to.x, to.y, 4);
  paint(pen, theme.accent);
}

function write(pen: Pen, text: string, x: number, y: number, room: number, font: string, colour: string): void {
  pen.font = font;
  pen.fillStyle = colour;
  let letters = [...text.slice(0, 80)];
  let shown = letters.join("");
  for (let width = pen.measureText(shown).width; width > room && letters.length; width = pen.measureText(shown).width) {
    letters = letters.slice(0, Math.min(letters.length - 1, Math.ceil((letters.length * room) / width)));
    shown = `${letters.join("").trimEnd()}…`;
  }
  pen.fillText(shown, x, y);
}

function paintIcon(pen: Pen, path: string, x: number, y: number, size: number, colour: string): void {
  pen.save();
  pen.translate(x, y);
  pen.scale(size / 24, size / 24);
  Object.assign(pen, { strokeStyle: colour, lineWidth: 2.3, lineCap: "round", lineJoin: "round" });
  pen.stroke(new Path2D(path));
  pen.restore();
}

function box(pen: Pen, x: number, y: number, width: number, height: number, radius: number): void {
  pen.beginPath();
  pen.roundRect(x, y, width, height, radius);
}

function disc(pen: Pen, x: number, y: number, radius: number): void {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

function paint(pen: Pen, colour: string): void {
  pen.fillStyle = colour;
  pen.fill();
}

function stroke(pen: Pen, colour: string, width: number): void {
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}
