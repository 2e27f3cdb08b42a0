import { button, h } from "../dom";
import { float } from "./float";

const WIDTH = 400;

interface Parts {
  content: HTMLElement[];
  /** The first is the usual answer. */
  buttons: HTMLElement[];
}

/** Ask before going on. No button has the focus, so that a stray Enter agrees to nothing. */
export function ask<T>(
  root: HTMLElement,
  title: string,
  parts: (answer: (value: T) => void) => Parts,
): Promise<T | undefined> {
  return new Promise((resolve) => {
    const { content, buttons } = parts((value) => {
      resolve(value);
      close();
    });
    buttons[0]?.classList.add("cf-primary");
    const element = h(
      "div",
      { class: "cf-question cf-stack", role: "dialog", "aria-label": title, tabindex: "-1" },
      h("b", {}, title),
      h("div", { class: "cf-stack" }, ...content),
      h(
        "div",
        { class: "cf-buttons" },
        ...buttons,
        button("Cancel", () => close()),
      ),
    );
    element.onkeydown = (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault();
      close();
    };
    const { left, top, width } = root.getBoundingClientRect();
    const at = { x: left + (width - WIDTH) / 2, y: Math.max(top, 60) + 44 };
    const close = float(root, element, at, () => resolve(undefined));
  });
}
