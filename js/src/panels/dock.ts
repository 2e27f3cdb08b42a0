// The frames of the panels, and of the designer itself, which the user can resize. This browser remembers how.

import { clamp, fill, h, icon, iconButton, track } from "../dom";
import { ICONS } from "../icons";
import { recall, remember } from "../preferences";

const SIDES = {
  left: { least: 150, keys: "[", fold: ICONS.left, unfold: ICONS.right },
  right: { least: 250, keys: "]", fold: ICONS.right, unfold: ICONS.left },
  bottom: { least: 90, keys: "\\", fold: ICONS.down, unfold: ICONS.up },
};
const LEAST_CANVAS = { across: 280, down: 150 };
const HEIGHT = { least: 420, most: 2400 };

interface Handle {
  name: string;
  across: boolean;
  /** Whether the size grows or shrinks as the handle goes right or down. */
  sign: number;
  size(): number;
  resize(size: number): void;
}

function handle({ name, across, sign, size, resize }: Handle): HTMLElement {
  const orientation = across ? "vertical" : "horizontal";
  const element = h("div", {
    class: "cf-splitter",
    role: "separator",
    tabindex: "0",
    "aria-label": name,
    "aria-orientation": orientation,
  });
  const tell = () => element.setAttribute("aria-valuenow", String(Math.round(size())));
  Object.assign(element, { ariaValueNow: "0", ariaValueMax: String(HEIGHT.most), onfocus: tell });
  element.onpointerdown = (press) => {
    const start = size();
    track(element, press, (now) =>
      resize(start + sign * (across ? now.clientX - press.clientX : now.clientY - press.clientY)),
    );
  };
  element.onkeydown = (event) => {
    const way = (across ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(event.key);
    if (way < 0) return;
    resize(size() + sign * (way ? 20 : -20));
    tell();
    event.preventDefault();
  };
  return element;
}

export class Dock {
  readonly element: HTMLElement;
  /** For the panel to put in its header. */
  readonly arrow: HTMLButtonElement;
  isOpen = true;
  onToggle: () => void = () => {};
  private readonly caption = h("span");
  private readonly rail: HTMLElement;

  constructor(
    private readonly name: string,
    private readonly side: keyof typeof SIDES,
    private readonly panel: HTMLElement,
  ) {
    const [{ least, unfold }, across] = [SIDES[side], side !== "bottom"];
    const extent = (element: Element | null | undefined) =>
      element?.getBoundingClientRect()[across ? "width" : "height"] ?? 0;
    const size = () => extent(this.element);
    const splitter = handle({
      name: `Resize the ${name}`,
      across,
      sign: side === "left" ? 1 : -1,
      size,
      resize: (wanted) => {
        if (!this.isOpen) return;
        const spare =
          extent(this.element.closest(".cf-body")?.querySelector(".cf-flow")) -
          LEAST_CANVAS[across ? "across" : "down"];
        remember(`${name} size`, clamp(wanted, least, size() + Math.max(0, spare)));
        this.element.style.setProperty("--cf-size", `${clamp(wanted, least, size() + Math.max(0, spare))}px`);
      },
    });
    splitter.ondblclick = () => this.toggle();
    this.arrow = iconButton("", "", () => this.toggle());
    this.rail = h(
      "button",
      { type: "button", class: "cf-rail", "aria-label": `Expand the ${name}`, onclick: () => this.toggle() },
      icon(unfold),
      this.caption,
    );
    this.element = h("div", { class: `cf-dock cf-dock-${side}` }, splitter, across && this.rail, panel);
    const saved = recall<number | null>(`${name} size`, null);
    if (saved) this.element.style.setProperty("--cf-size", `${saved}px`);
    this.start(true);
  }

  /** Be as the user left it, or else as given. */
  start(open: boolean): void {
    this.show(recall(`${this.name} open`, open));
  }

  set title(text: string) {
    if (this.rail.title !== text) this.rail.title = this.caption.textContent = text;
  }

  toggle(open = !this.isOpen): void {
    if (open === this.isOpen) return;
    const onRail = document.activeElement === this.rail;
    remember(`${this.name} open`, open);
    this.show(open);
    if (onRail) this.arrow.focus({ preventScroll: true });
    this.onToggle();
  }

  private show(open: boolean): void {
    const { fold, unfold, keys } = SIDES[this.side];
    this.isOpen = this.rail.hidden = open;
    this.panel.hidden = !open && this.side !== "bottom"; // the drawer keeps its header
    this.element.classList.toggle("cf-folded", !open);
    this.arrow.ariaLabel = `${open ? "Collapse" : "Expand"} the ${this.name}`;
    this.arrow.title = `${this.arrow.ariaLabel} (${keys})`;
    fill(this.arrow, icon(open ? fold : unfold));
  }
}

/** The handle by which the designer grows. */
export function grip(root: HTMLElement): HTMLElement {
  const saved = recall<number | null>("height", null);
  if (saved) root.style.height = `${saved}px`;
  const element = handle({
    name: "Resize the designer",
    across: false,
    sign: 1,
    size: () => root.offsetHeight,
    resize(wanted) {
      const height = clamp(wanted, HEIGHT.least, HEIGHT.most);
      root.style.height = `${height}px`;
      remember("height", height);
    },
  });
  return Object.assign(element, { className: "cf-grip", title: "Drag to resize" });
}
