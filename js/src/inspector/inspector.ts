import type { App } from "../app";
import { fill, h, iconButton } from "../dom";
import { ICONS } from "../icons";
import { under } from "../overlays/float";
import { Dock } from "../panels/dock";
import { annotationPage, containerPage, flowPage, manyPage } from "./others";
import type { Page, Section } from "./page";
import { stepPage } from "./step";

/** The settings of what is selected, or of the flow. */
export class Inspector {
  readonly dock: Dock;
  private readonly element = h("aside", { class: "cf-inspector", "aria-label": "Inspector" });
  private page: Page | undefined;
  private shown: string | undefined;

  constructor(private readonly app: App) {
    const { store } = app;
    this.dock = new Dock("inspector", "right", this.element);
    this.dock.onToggle = () => this.page?.update();
    store.flush = () => {
      for (const form of this.page?.forms ?? []) form.flush();
    };
    app.signal.addEventListener("abort", () => this.discard());
    store.watch(() => {
      const wanted = JSON.stringify([store.only ?? store.selection.size > 0, store.card?.type, store.editable]);
      if (wanted !== this.shown) this.turn(wanted);
      this.page?.update();
      this.dock.title = store.only ? store.describe(store.only).name : "Inspector";
    });
  }

  /** Show a section, and go to its first control. */
  open(section: Section): void {
    this.dock.toggle(true);
    this.page?.turnTo?.(section);
    const within = this.element.querySelector(`[data-section=${section}]`) ?? this.element.querySelector(".cf-scroll");
    const find = (selector: string) => within?.querySelector<HTMLElement>(`:is(${selector}):not(:disabled, [hidden])`);
    (find(".cf-form :is(input, select, textarea, .cm-content)") ?? find("button, select") ?? this.dock.arrow).focus();
  }

  private discard(): void {
    for (const form of this.page?.forms ?? []) form.destroy();
  }

  private turn(wanted: string): void {
    const [{ app }, { card, container, annotation, selection }] = [this, this.app.store];
    this.shown = wanted;
    if (this.element.contains(document.activeElement)) app.focus(); // so that a picker hands over what was typed in it
    this.discard();
    if (card) this.page = stepPage(app, card);
    else if (container) this.page = containerPage(app, container);
    else if (annotation) this.page = annotationPage(app, annotation);
    else this.page = selection.size ? manyPage(app) : flowPage(app);
    const more = iconButton("Actions", ICONS.more, () => app.menus.open(under(more)));
    fill(
      this.element,
      h("header", {}, ...this.page.heading, selection.size > 0 && more, this.dock.arrow),
      ...this.page.parts,
    );
  }
}
