import type { Point } from "../canvas/geometry";
import { fill, h, icon, keyName } from "../dom";
import { ICONS } from "../icons";
import { float, place } from "./float";

export interface Entry {
  name: string;
  keys?: string;
  mark?: Element;
  disabled?: boolean;
  checked?: boolean;
  run?(): unknown;
  /** The entries that take the menu's place when this one is chosen. */
  more?: Entries;
}

/** With `null` for a rule between entries. */
export type Entries = (Entry | null | false | undefined)[];

export function menu(root: HTMLElement, name: string, entries: Entries, at: Point): void {
  const element = h("div", { class: "cf-menu", role: "menu", "aria-label": name, tabindex: "-1" });
  const rows = () => [...element.querySelectorAll<HTMLElement>("[role^=menuitem]")];
  const focused = () => rows().indexOf(document.activeElement as HTMLElement);
  let depth = 0;

  function choose({ disabled, more, run }: Entry): void {
    if (disabled) return;
    if (more) turnTo(more, 1);
    else close();
    run?.();
  }

  function row(entry: Entry): HTMLElement {
    const made: HTMLElement = h(
      "div",
      {
        role: entry.checked === undefined ? "menuitem" : "menuitemradio",
        tabindex: "-1",
        "aria-label": entry.name,
        "aria-checked": entry.checked?.toString(),
        "aria-disabled": entry.disabled ? "true" : undefined,
        "aria-haspopup": entry.more && "menu",
        onclick: () => choose(entry),
        onpointermove: () => made.focus({ preventScroll: true }),
      },
      entry.mark ?? h("span", { class: "cf-icon" }),
      h("span", { class: "cf-grow" }, entry.name),
      entry.keys && h("small", {}, keyName(entry.keys)),
      entry.checked && icon(ICONS.check),
      entry.more && icon(ICONS.right),
    );
    return made;
  }

  function draw(shown: Entries): void {
    fill(element, ...shown.map((entry) => (entry === null ? h("hr") : entry && row(entry))));
  }

  function turnTo(shown: Entries, level: number): void {
    const { left, top } = element.getBoundingClientRect();
    depth = level;
    element.focus({ preventScroll: true });
    draw(shown);
    place(root, element, { x: left, y: top });
    rows()[0]?.focus({ preventScroll: true });
  }

  element.onkeydown = (event) => {
    const [all, now, { key }] = [rows(), focused(), event];
    const moves: Record<string, number> = { ArrowDown: now + 1, ArrowUp: Math.max(now, 0) - 1, Home: 0, End: -1 };
    const rotated = [...all.slice(now + 1), ...all];
    if (key in moves) all.at((moves[key] ?? 0) % all.length)?.focus();
    else if (key === "Enter" || key === " " || (key === "ArrowRight" && all[now]?.ariaHasPopup)) all[now]?.click();
    else if (key === "ArrowLeft" && depth) turnTo(entries, 0);
    else if (key === "Escape" || key === "Tab") close();
    else rotated.find((one) => one.ariaLabel?.[0]?.toLowerCase() === key.toLowerCase())?.focus();
    event.preventDefault();
  };
  draw(entries);
  const close = float(root, element, at);
}
