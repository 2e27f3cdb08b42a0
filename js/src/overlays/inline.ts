import type { Box } from "../canvas/geometry";
import { h } from "../dom";
import { PAUSE_MS } from "../forms/form";
import { float } from "./float";

/** Edit a text where it stands. Leaving keeps what was typed, and Escape gives undefined. `paused` hears the text so far. */
export function editInPlace(
  root: HTMLElement,
  name: string,
  text: string,
  box: Box,
  lines: boolean,
  paused: (text: string) => void = () => {},
): Promise<string | undefined> {
  const input: HTMLInputElement | HTMLTextAreaElement = h(lines ? "textarea" : "input", {
    class: "cf-input cf-inline",
    "aria-label": name,
    placeholder: name,
  });
  input.value = text;
  input.style.width = `${Math.min(Math.max(box.w, 170), 420)}px`;
  if (lines) input.style.height = `${Math.min(Math.max(box.h, 90), 360)}px`;
  const before = input.value; // a one-line box drops the line breaks of a text
  return new Promise((resolve) => {
    let [kept, timer] = [true, 0];
    const close = float(root, input, box, () => {
      clearTimeout(timer);
      resolve(kept && input.value !== before ? input.value : undefined);
    });
    input.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(() => paused(input.value), PAUSE_MS);
    };
    input.select();
    input.onkeydown = (event) => {
      if (event.key === "s" && (event.ctrlKey || event.metaKey)) return void setTimeout(close); // once Jupyter has seen the key
      const done = event.key === "Tab" || (event.key === "Enter" && (!lines || event.ctrlKey || event.metaKey));
      if (event.isComposing || !(done || event.key === "Escape")) return;
      kept = done;
      event.preventDefault();
      close();
    };
  });
}
