import type { Canvas } from "../canvas/canvas";
import { h, typeIcon } from "../dom";
import type { Store } from "../store";
import type { NodeType } from "../types";

function item(type: NodeType, canvas: Canvas): HTMLElement {
  const how = type.inputs === 0 ? "Click to add it" : "Click to add it after the selected node";
  const title = `${type.about}\n${how}, or drag it to the canvas.`;
  const element = h("button", { type: "button", class: "cf-item", title }, typeIcon(type), h("span", {}, type.title));
  const ghost = h("div", { class: "cf-item cf-ghost" }, typeIcon(type), type.title);
  let start: PointerEvent | null = null;
  let dragged = false;

  element.onpointerdown = (event) => {
    [start, dragged] = [event.button === 0 ? event : null, false];
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => {
    dragged ||= start !== null && Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > 8;
    if (!start || !dragged) return;
    const { left, top } = canvas.element.getBoundingClientRect();
    Object.assign(ghost.style, { left: `${event.clientX - left}px`, top: `${event.clientY - top}px` });
    if (!ghost.isConnected) canvas.element.append(ghost);
  };
  element.onpointerup = (event) => {
    if (dragged && canvas.holds(event)) canvas.add(type.type, event).then(() => canvas.focus());
  };
  element.onlostpointercapture = () => {
    start = null;
    ghost.remove();
  };
  element.onclick = (event) => {
    if (!dragged || event.detail === 0) canvas.add(type.type).then(() => event.detail && canvas.focus());
  };
  return element;
}

export function palette(store: Store, canvas: Canvas): HTMLElement {
  return h("nav", { class: "cf-palette", "aria-label": "Palette" }, ...store.palette.map((type) => item(type, canvas)));
}
