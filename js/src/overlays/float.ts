import type { Point } from "../canvas/geometry";
import { clamp } from "../dom";

export const MARGIN = 4;

/**
 * Show an element at a point of the window, and within the designer, until the focus leaves it.
 * The function that is returned closes it, and gives the focus back.
 */
export function float(root: HTMLElement, element: HTMLElement, at: Point, closed: () => void = () => {}): () => void {
  const before = document.activeElement as HTMLElement | null;
  let open = true;
  const close = () => {
    if (!open) return;
    open = false;
    if (element.contains(document.activeElement)) before?.focus({ preventScroll: true });
    element.remove();
    closed();
  };
  element.classList.add("cf-float");
  root.append(element);
  place(root, element, at);
  element.addEventListener("focusout", ({ relatedTarget }) => {
    if (!element.contains(relatedTarget as Node)) queueMicrotask(close);
  });
  element.addEventListener("contextmenu", (event) => element.matches("textarea") || event.preventDefault());
  (element.querySelector("input") ?? element).focus({ preventScroll: true });
  return close;
}

export function place(root: HTMLElement, element: HTMLElement, { x, y }: Point): void {
  const frame = root.getBoundingClientRect();
  // Part of the designer may be scrolled out of the window.
  const bottom = Math.min(frame.height, window.innerHeight - frame.top - 30);
  element.style.left = `${clamp(x - frame.left, MARGIN, frame.width - element.offsetWidth - MARGIN)}px`;
  element.style.top = `${clamp(y - frame.top, MARGIN, bottom - element.offsetHeight - MARGIN)}px`;
}

export function under(element: Element): Point {
  const { left, bottom } = element.getBoundingClientRect();
  return { x: left, y: bottom + 2 };
}

export function pointer({ clientX, clientY }: MouseEvent): Point {
  return { x: clientX, y: clientY };
}
