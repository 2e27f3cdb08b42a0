// A list whose items make sense only when whole, so each is sent when its editor is saved.

import { button, fill, h, iconButton, redraw } from "../dom";
import { ICONS } from "../icons";
import type { Failure, Row } from "../types";
import { problemLine } from "./form";

export interface Part {
  name: string;
  label: string;
  /** It is then a choice, on which the other parts may depend. */
  options?: readonly string[];
  hint?: string;
  lines?: boolean;
}

export interface Kind {
  noun: string;
  blank(): Row;
  partsOf(row: Row): Part[];
  describe(row: Row): string;
  /** `edited` is the one of `rows` that has just been saved. */
  save(rows: Row[], edited?: Row): Promise<unknown>;
}

export function records(kind: Kind): { element: HTMLElement; update(rows: Row[]): void } {
  const [list, editor] = [h("div", { class: "cf-stack" }), h("div", { class: "cf-stack" })];
  const refusal = h("div", { class: "cf-problems" });
  const add = button(`Add ${kind.noun}`, () => edit(kind.blank(), Infinity), ICONS.plus);
  let rows: Row[] = [];

  function close(): void {
    const focused = editor.contains(document.activeElement);
    add.hidden = false;
    if (focused) add.focus();
    fill(editor);
    fill(refusal);
  }

  function save(changed: Row[], edited?: Row): void {
    kind
      .save(changed, edited)
      .then(close, ({ message }: Failure) => fill(refusal, problemLine({ severity: "error", message })));
  }

  function edit(row: Row, at: number, focus = 0): void {
    const finish = () => {
      const whole = Object.fromEntries(kind.partsOf(row).map(({ name }) => [name, row[name] ?? ""]));
      save(rows.toSpliced(at, 1, whole), whole);
    };
    const control = ({ name, label, options, hint, lines }: Part, number: number) => {
      const box = h(options ? "select" : lines ? "textarea" : "input", {
        class: "cf-input",
        "aria-label": label,
        placeholder: hint,
        spellcheck: "false",
        oninput: () => {
          row[name] = box.value;
          if (options) edit(row, at, number);
        },
        onkeydown: ({ key }: KeyboardEvent) => key === "Enter" && !options && !lines && finish(),
      }) as HTMLInputElement;
      if (options) fill(box, ...options.map((value) => h("option", { value }, value)));
      if (options && !options.includes(row[name] ?? "")) row[name] = options[0] ?? "";
      box.value = row[name] ?? "";
      return box;
    };
    const parts = kind.partsOf(row);
    const boxes = parts.map(control);
    const old = [...editor.children];
    editor.append(
      h("div", { class: "cf-parts" }, ...parts.flatMap(({ label }, n) => [h("span", {}, label), boxes[n]])),
      h("div", { class: "cf-buttons" }, button("Save", finish), button("Cancel", close)),
    );
    boxes[focus]?.focus();
    for (const child of old) child.remove();
    add.hidden = true;
  }

  const line = (row: Row, at: number) =>
    h(
      "div",
      { class: "cf-line" },
      h("span", { class: "cf-grow cf-record" }, kind.describe(row)),
      iconButton(`Edit ${kind.noun} ${at + 1}`, ICONS.sliders, () => edit({ ...row }, at)),
      iconButton(`Remove ${kind.noun} ${at + 1}`, ICONS.close, () => save(rows.toSpliced(at, 1))),
    );
  return {
    element: h("div", { class: "cf-stack cf-records" }, list, editor, refusal, h("div", {}, add)),
    update(now) {
      rows = now;
      redraw(list, now, () => now.map(line));
    },
  };
}
