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
  const title = keys ? `${name} (${keyName(keys)})` : name;
  return h("button", { type: "button", class: "cf-button cf-plain", "aria-label": name, title, onclick }, icon(path));
}

export function keyName(keys: string): string {
  return /Mac|iP/.test(navigator.userAgent) ? keys.replace("Ctrl+", "⌘") : keys;
}

const grouped = new Intl.NumberFormat("en").format;

export function count(number: number, noun: string): string {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** The kernel's messages go on from a place, as in "Filter: there is no…". Alone, they start with a capital. */
export function sentence(text: string): string {
  return text.replace(/^(an?|the|there|this|at|could|one|two|both|to|write|connect|column) /, (word) => {
    return word.charAt(0).toUpperCase() + word.slice(1);
  });
}

export function clock(seconds: number): string {
  return new Date(seconds * 1000).toLocaleTimeString([], { hour12: false });
}

export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}

/** Follow a pointer from its press to its release. `done` gets null if the browser took the pointer away. */
export function track(
  element: HTMLElement,
  press: PointerEvent,
  move: (event: PointerEvent) => void,
  done: (event: PointerEvent | null) => void = () => {},
): void {
  const life = new AbortController();
  const end = (event: PointerEvent | null) => {
    life.abort();
    done(event);
  };
  element.setPointerCapture(press.pointerId);
  element.addEventListener("pointermove", move, life);
  element.addEventListener("pointerup", end, life);
  element.addEventListener("lostpointercapture", () => end(null), life);
}

export function isDrag(press: MouseEvent, now: MouseEvent): boolean {
  return Math.hypot(now.clientX - press.clientX, now.clientY - press.clientY) > 5;
}

/** Scroll a list, and not the notebook around it as `scrollIntoView` would. `top` is what is covered at its top. */
export function scrollWithin(list: HTMLElement, row: Element | null | undefined, top = 0): void {
  if (!row) return;
  const [outer, inner] = [list.getBoundingClientRect(), row.getBoundingClientRect()];
  list.scrollTop += Math.min(0, inner.top - outer.top - top) || Math.max(0, inner.bottom - outer.bottom);
}

export function download(name: string, extension: string, parts: BlobPart[]): void {
  const href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  h("a", { href, download: `${name.replace(/[^\p{L}\p{N}_-]+/gu, "_") || "flow"}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function uniqueId(): string {
  return `cf${crypto.getRandomValues(new Uint32Array(2)).join("x")}`;
}

/** A text as a search compares it, so that "dedup" finds "De-duplicate". */
export function searchable(text: string): string {
  return text.trim().toLowerCase().replaceAll("-", "");
}
