// Every text reaches the page as a text node, so no label, name or value can become markup.

type Child = Node | string | null | undefined | false;
type Attributes = Record<string, string | boolean | undefined | ((event: never) => unknown)>;

export function h<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[K] {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value as EventListener);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  fill(element, ...children);
  return element;
}

export function fill(element: HTMLElement, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

const drawn = new WeakMap<HTMLElement, string>();

/** Fill an element anew only when what it shows has changed, so that focus and half-made clicks survive updates. */
export function redraw(element: HTMLElement, shown: unknown, children: () => Child[]): void {
  const key = JSON.stringify(shown) ?? "";
  if (drawn.get(element) === key) return;
  drawn.set(element, key);
  fill(element, ...children());
}

export const ICONS = {
  undo: "M9 14L4 9l5-5M4 9h10a6 6 0 0 1 0 12h-3",
  redo: "M15 14l5-5-5-5M20 9H10a6 6 0 0 0 0 12h3",
  open: "M12 15V3M7 8l5-5 5 5M4 16v4h16v-4",
  save: "M12 3v12M7 10l5 5 5-5M4 16v4h16v-4",
  play: "M7 4l13 8-13 8z",
  stop: "M6 6h12v12H6z",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  close: "M6 6l12 12M18 6L6 18",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  flag: "M5 21V4h13l-3 4.5 3 4.5H5",
  swap: "M8 20V4M4 8l4-4 4 4M16 4v16M12 16l4 4 4-4",
  unknown: "M9 9a3 3 0 1 1 5 2c-1.5 1-2 1.5-2 3M12 18v.5",
};

export function icon(path: string): SVGElement {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", "cf-icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS("http://www.w3.org/2000/svg", "path")).setAttribute("d", path);
  return svg;
}

export function typeIcon(type: { icon: string; colour: string }): HTMLElement {
  const tile = h("span", { class: "cf-tile" }, icon(type.icon));
  tile.style.background = type.colour;
  return tile;
}

export function button(text: string, onclick: () => unknown, path?: string, title?: string): HTMLButtonElement {
  return h("button", { type: "button", class: "cf-button", title, onclick }, path && icon(path), text);
}

export function iconButton(name: string, path: string, onclick: () => unknown, keys?: string): HTMLButtonElement {
  const title = keys ? `${name} (${keys})` : name;
  return h("button", { type: "button", class: "cf-button cf-plain", "aria-label": name, title, onclick }, icon(path));
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** The kernel's messages go on from a place, as in "Filter: there is no…". Alone, they start with a capital. */
export function sentence(text: string): string {
  return text.replace(/^(an?|the|there|this|at|could|one|two|both|to|write|connect|column) /, (word) => {
    return word.charAt(0).toUpperCase() + word.slice(1);
  });
}

export function download(name: string, extension: string, parts: BlobPart[]): void {
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  h("a", { href, download: `${name.replace(/[^\p{L}\p{N}_-]+/gu, "_") || "flow"}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function uniqueId(): string {
  return `cf${crypto.getRandomValues(new Uint32Array(2)).join("x")}`;
}
