import type { App } from "../app";
import type { Action } from "../commands/actions";
import { h, iconButton, keyName } from "../dom";
import { ICONS } from "../icons";
import { type Popover, popover } from "../overlays/popover";

const OTHERS: [string, string][] = [
  ["Paste", "Ctrl+V"],
  ["Select the next step", "Arrows"],
  ["Move the selection", "Shift+Arrows"],
  ["Move the view", "Ctrl+Arrows"],
  ["Give up, or go to the canvas", "Esc"],
  ["Pan", "Space+drag"],
  ["Pan", "Middle button"],
  ["Zoom", "Ctrl+wheel"],
  ["Select more", "Shift+click"],
  ["Into or out of a container", "Ctrl+drag"],
  ["Order two steps", "Drag from ◇"],
  ["Add a step there, or rename", "Double-click"],
];

export function help({ root, actions }: App): Popover {
  const listed = Object.values<Action>(actions).flatMap(({ name, keys }): [string, string][] =>
    keys?.[0] ? [[name, keys[0]]] : [],
  );
  const line = ([name, keys]: [string, string]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, h("kbd", {}, keyName(keys))));
  const opener = iconButton("Keys", ICONS.help, () => {}, "?");
  const panel = popover(
    root,
    opener,
    "Keys",
    h("b", {}, "Keys"),
    h("dl", { class: "cf-keys" }, ...[...listed, ...OTHERS].map(line)),
  );
  panel.element.classList.add("cf-wide");
  return panel;
}
