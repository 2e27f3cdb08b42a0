// Containers, notes and highlights, as they are painted.

import { count } from "../dom";
import { RUN_STATES, STATES, type State } from "../facts";
import { ICONS, SLATE } from "../icons";
import { joined } from "../runs/words";
import { paintName, paintState, paintTile } from "./cards";
import { type Box, HEADER, type Point, square, WIDTH } from "./geometry";
import { cut, widthOf, wrap } from "./letters";
import { DETAIL_ZOOM, font, type Look, NAME_ZOOM, paintSelection, steady } from "./look";
import type { Pen } from "./pen";
import type { AnnotationItem, ContainerItem } from "./scene";
import { hue } from "./theme";

export const NOTE_TEXT = { size: 12.5, line: 17, inset: 10 };
const WORST_FIRST: State[] = [
  "broke",
  "error",
  "failed",
  "running",
  "held",
  "queued",
  "cancelled",
  "warning",
  "waiting",
  "unchecked",
  "ready",
  "done",
  "skipped",
  "idle",
];

/** The button that collapses or expands a container. */
export function toggleOf({ box }: ContainerItem): Box {
  return { x: box.x + 4, y: box.y + 4, w: 22, h: 22 };
}

export function cornerOf({ box }: AnnotationItem, zoom: number): Box {
  return square({ x: box.x + box.w - 3, y: box.y + box.h - 3 }, 9 / Math.min(zoom, 1));
}

export function stateOfContainer({ container, members }: ContainerItem, { store }: Pick<Look, "store">): State {
  const group = store.progress.groups.get(container.id);
  if (group && !container.disabled) return RUN_STATES[group.status];
  const states = new Set(members.map((member) => store.stateOf(member)));
  return container.disabled ? "disabled" : (WORST_FIRST.find((state) => states.has(state)) ?? "disabled");
}

export function paintContainer(pen: Pen, item: ContainerItem, look: Look): void {
  const [{ key, box, container, members }, { theme, zoom }] = [item, look];
  const { execution, loop, conditions } = container;
  const badge = execution ? `${loop ? "Loop" : "Execution"}${conditions.length ? " if" : ""}` : "";
  const about = count(members.length, "step") + (container.disabled ? " · disabled" : "");
  const group = look.store.progress.groups.get(container.id);
  const tone = group && group.status !== "waiting" ? STATES[RUN_STATES[group.status]].tone : "order";
  const dash = container.disabled ? [steady(5, look), steady(4, look)] : undefined;
  const line = { stroke: theme[execution ? tone : "edge"], width: steady(execution ? 2.2 : 1, look), dash };
  const [name, small] = [font(look, 12.5, { bold: true }), font(look, 11, { colour: theme.muted })];
  const toggle = () =>
    pen.icon(container.collapsed ? ICONS.boxPlus : ICONS.boxMinus, { x: box.x + 7, y: box.y + 7 }, 16, theme.muted);
  const hidden = container.collapsed ? members.filter(({ id }) => look.selection.has(`n:${id}`)) : [];
  paintSelection(pen, hidden[0] && look.target !== key ? `n:${hidden[0].id}` : key, box, look);
  if (!container.collapsed) {
    pen.rect(box, 10, { fill: look.target === key ? theme.accent : theme.edge, alpha: 0.1 });
    pen.rect(box, 10, line);
    if (zoom < DETAIL_ZOOM)
      paintHeading(pen, box, joined(container.label, group && `${group.done} of ${group.total}`), look);
    else {
      const taken = badge ? paintBadge(pen, badge, { x: box.x + box.w - 12, y: box.y + 15 }, look) : 0;
      const counted = badge && box.w - taken < 260 && !container.disabled ? "" : about;
      const label = cut(container.label, box.w - 48 - taken - widthOf(counted, small), name);
      toggle();
      pen.text(label, { x: box.x + 29, y: box.y + 15.5 }, name);
      pen.text(counted, { x: box.x + 37 + widthOf(label, name), y: box.y + 16 }, small);
    }
    if (group && zoom < DETAIL_ZOOM)
      paintState(pen, { ...box, x: box.x + box.w - WIDTH }, RUN_STATES[group.status], look);
    return;
  }
  if (zoom < NAME_ZOOM) paintTile(pen, box, SLATE, ICONS.container, look);
  else {
    pen.rect({ ...box, x: box.x + 6, y: box.y + 6, w: box.w - 12 }, 8, { ...line, fill: theme.surface });
    pen.rect(box, 8, { ...line, fill: container.disabled ? theme.canvas : theme.surface });
    if (zoom < DETAIL_ZOOM) paintName(pen, box, container.label, ICONS.container, SLATE, look);
    else {
      const names = [...new Set([...hidden, ...members])].slice(0, 8).map((member) => member.label || member.id);
      toggle();
      pen.text(cut(container.label, WIDTH - 54, name), { x: box.x + 29, y: box.y + 15.5 }, name);
      pen.text(about, { x: box.x + 9, y: box.y + 37 }, { ...small, colour: theme.text });
      if (badge) paintBadge(pen, badge, { x: box.x + WIDTH - 7, y: box.y + 37 }, look);
      wrap(names.join(", "), WIDTH - 18, 2, small).forEach((words, at) => {
        pen.text(words, { x: box.x + 9, y: box.y + 56 + at * 15 }, small);
      });
    }
  }
  paintState(pen, box, stateOfContainer(item, look), look);
}

/** It ends at the point. Returns its width. */
function paintBadge(pen: Pen, words: string, { x, y }: Point, look: Look): number {
  const letters = font(look, 10, { bold: true, colour: look.theme.surface, align: "end" });
  const w = widthOf(words, letters) + 12;
  pen.rect({ x: x - w, y: y - 8, w, h: 16 }, 4, { fill: look.theme.order });
  pen.text(words, { x: x - 6, y: y + 0.5 }, letters);
  return w;
}

/** Zoomed out, a frame's label stands above it, where it has room to stay readable. */
function paintHeading(pen: Pen, box: Box, label: string, look: Look): void {
  const letters = font(look, steady(10.5, look), { bold: true, colour: look.theme.muted });
  if (box.w * look.zoom < 40 || look.zoom < NAME_ZOOM) return;
  pen.text(cut(label, box.w, letters), { x: box.x + 4, y: box.y - letters.size * 0.75 }, letters);
}

export function paintAnnotation(pen: Pen, item: AnnotationItem, look: Look): void {
  const [{ key, box, annotation }, { theme, zoom }] = [item, look];
  const isNote = annotation.kind === "note";
  const colour = hue(annotation.colour || (isNote ? "yellow" : "blue"));
  paintSelection(pen, key, box, look);
  if (isNote) pen.rect(box, 4, { fill: theme.surface });
  pen.rect(box, isNote ? 4 : 10, { fill: colour, alpha: isNote ? 0.22 : 0.11 });
  pen.rect(box, isNote ? 4 : 10, { stroke: colour, width: steady(1, look), alpha: 0.8 });
  const { size, line, inset } = NOTE_TEXT;
  if (isNote && zoom >= NAME_ZOOM) {
    const letters = font(look, size, annotation.text ? {} : { colour: theme.muted });
    const most = Math.max(1, Math.floor((box.h - inset) / line));
    wrap(annotation.text || "Double-click to write", box.w - 2 * inset, most, letters).forEach((words, at) => {
      pen.text(words, { x: box.x + inset, y: box.y + inset + 6 + at * line }, letters);
    });
  } else if (!isNote && zoom >= DETAIL_ZOOM) {
    const letters = font(look, size, { bold: true });
    pen.text(
      cut(annotation.text, box.w - 2 * inset, letters),
      { x: box.x + inset, y: box.y + HEADER / 2 + 1 },
      letters,
    );
  } else if (!isNote) paintHeading(pen, box, annotation.text, look);
  if (look.store.editable && look.selection.has(key)) {
    const corner = square({ x: box.x + box.w, y: box.y + box.h }, steady(4.5, look));
    pen.rect(corner, 2, { fill: theme.surface, stroke: theme.accent, width: steady(1.5, look) });
  }
}
