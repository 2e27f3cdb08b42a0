import { fill, h } from "../dom";
import { problemLine } from "../forms/form";
import type { Failure } from "../types";

export interface Popover {
  element: HTMLElement;
  close(): void;
  /** Wait for a request, with the buttons disabled, and show why if it fails. Resolves to whether it worked. */
  attempt(request: Promise<unknown>): Promise<boolean>;
}

/** A panel under a button. It closes on Escape and on a click elsewhere in the designer. */
export function popover(root: HTMLElement, opener: HTMLElement, name: string, ...content: HTMLElement[]): Popover {
  const refusal = h("div", { class: "cf-problems" });
  const fields = h("fieldset", { class: "cf-stack" }, ...content, refusal);
  const panel = h(
    "div",
    { class: "cf-popover", role: "dialog", "aria-label": name, tabindex: "-1", hidden: true },
    fields,
  );
  const element = h("div", { class: "cf-anchor" }, opener, panel);
  const toggle = (open: boolean) => {
    panel.hidden = !open;
    opener.setAttribute("aria-expanded", String(open));
    if (open) panel.querySelector("input")?.focus();
    else fill(refusal);
  };
  toggle(false);
  opener.addEventListener("click", () => toggle(Boolean(panel.hidden)));
  panel.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    opener.focus();
    toggle(false);
  });
  root.addEventListener("pointerdown", ({ target }) => element.contains(target as Node) || toggle(false), true);
  return {
    element,
    close: () => toggle(false),
    async attempt(request) {
      panel.focus();
      fields.disabled = true;
      fill(refusal);
      try {
        await request;
        return true;
      } catch (error) {
        fill(refusal, problemLine({ severity: "error", message: (error as Failure).message }));
        return false;
      } finally {
        fields.disabled = false;
      }
    },
  };
}
