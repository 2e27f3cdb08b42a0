import { h, redraw } from "../dom";

/** A row of tabs, which is one stop for Tab, and is walked by the arrows. */
export class Tabs<Name extends string> {
  readonly element: HTMLElement;
  current: Name;
  private readonly buttons: Map<Name, HTMLElement>;

  constructor(
    names: readonly [Name, ...Name[]],
    private readonly turned: () => void,
  ) {
    this.current = names[0];
    this.buttons = new Map(
      names.map((name) => [name, h("button", { type: "button", role: "tab", onclick: () => this.turnTo(name) }, name)]),
    );
    this.element = h("div", { class: "cf-tabs", role: "tablist" }, ...this.buttons.values());
    this.element.onkeydown = (event) => {
      const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.turnTo(names.at((names.indexOf(this.current) + step) % names.length) ?? this.current);
      this.buttons.get(this.current)?.focus();
    };
    this.mark();
  }

  turnTo(name: Name): void {
    this.current = name;
    this.mark();
    this.turned();
  }

  retitle(name: Name, title: string): void {
    redraw(this.buttons.get(name) as HTMLElement, title, () => [title]);
  }

  private mark(): void {
    for (const [name, button] of this.buttons) {
      button.ariaSelected = String(name === this.current);
      button.tabIndex = name === this.current ? 0 : -1;
    }
  }
}
