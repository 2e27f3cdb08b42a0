import { clamp, fill, h } from "../dom";
import { problemLine } from "../forms/form";
import type { Failure } from "../types";
import { MARGIN } from "./float";

export interface Popover {
  element: HTMLElement;
  isOpen: boolean;
  onToggle(): void;
  toggle(open?: boolean): void;
  /** Wait for a request, with the buttons disabled, and show why if it fails. Resolves to whether it worked. */
  attempt(request: Promise<unknown>): Promise<boolean>;
}

/** A panel under a button. It closes on Escape and on a click elsewhere in the designer. */
export function popover(root: HTMLElement, opener: HTMLElement, name: string, ...content: HTMLElement[]): Popover {
  const refusal = h("div", { class: "cf-problems" });
  const fields = h("fieldset", { class: "cf-stack" }, ...content, refusal);
  const panel = h(
    "div",
    { class: "cf-popover", role: "dialog", "aria-label": name, tabindex: "0", hidden: true },
    fields,
  );
  const element = h("div", { class: "cf-anchor" }, opener, panel);
  let before: HTMLElement = opener;
  const toggle = (open = !made.isOpen) => {
    if (open === made.isOpen) return;
    if (open) before = root.contains(document.activeElement) ? (document.activeElement as HTMLElement) : opener;
    else if (panel.contains(document.activeElement)) before.focus({ preventScroll: true });
    [made.isOpen, panel.hidden, opener.ariaExpanded] = [open, !open, String(open)];
    panel.style.maxHeight = `${root.clientHeight - 50}px`;
    panel.style.translate = "";
    const [box, frame] = [panel.getBoundingClientRect(), root.getBoundingClientRect()];
    panel.style.translate = `${clamp(0, frame.left + MARGIN - box.left, frame.right - MARGIN - box.right)}px`;
    if (open) (panel.querySelector<HTMLElement>("input, textarea") ?? panel).focus({ preventScroll: true });
    else fill(refusal);
    made.onToggle();
  };
  opener.ariaExpanded = "false";
  opener.addEventListener("click", () => toggle());
  panel.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    toggle(false);
  });
  root.addEventListener("pointerdown", ({ target }) => element.contains(target as Node) || toggle(false), true);
  const made: Popover = {
    element,
    toggle,
    isOpen: false,
    onToggle() {},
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
  return made;
}
