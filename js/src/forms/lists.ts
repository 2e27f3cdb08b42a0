// Controls that hold a list.

import { button, fill, h, iconButton } from "../dom";
import { ICONS } from "../icons";
import type { Field, Row } from "../types";
import { combo } from "./combo";
import { type Change, type Context, type Control, columnOptions } from "./control";
import { destroyEditors } from "./editor";
import { selectItems, single } from "./single";

/** Names as chips, in the order in which they were picked. */
export function chips(field: Field, context: Context, change: Change<string[]>): Control<string[]> {
  let names: string[] = [];
  const picked = h("div", { class: "cf-chips" });
  const kind = field.each?.control ?? "";
  const ofColumns = /column|select-item/.test(kind);
  const offered = () =>
    kind === "select-item" ? selectItems(context) : ofColumns ? columnOptions(context.columns(field.each?.side)) : [];
  const picker = combo({
    label: field.label,
    placeholder: ofColumns ? "Add a column" : "Type one, and press Enter",
    repeats: true,
    options: () => offered().filter(({ value }) => !names.includes(value)),
    commit: (name) => edit([...(names.join() === "*" ? [] : names), name]),
  });

  function draw(value: string[]): void {
    names = value;
    const remover = (name: string, at: number) =>
      iconButton(`Remove ${name}`, ICONS.close, () => edit(names.toSpliced(at, 1)));
    fill(picked, ...names.map((name, at) => h("span", { class: "cf-chip" }, h("span", {}, name), remover(name, at))));
  }

  function edit(value: string[]): void {
    draw(value);
    change(value, false);
  }

  return { element: h("div", { class: "cf-stack" }, picker.element, picked), set: draw };
}

interface Line<V> {
  value: V;
  element: HTMLElement;
  problems: HTMLElement;
}

interface Kind<V> {
  noun: string;
  blank: V;
  isBlank(value: V): boolean;
  draw(value: V, change: Change<V>): HTMLElement;
}

/** Lines to add and remove. Blank ones at the end are the form's own, and are not sent. */
function lines<V>(kind: Kind<V>, change: Change<V[]>, startBlank: boolean) {
  let all: Line<V>[] = [];
  const body = h("div", { class: "cf-stack" });

  function send(typing: boolean): void {
    const values = all.map((line) => line.value);
    change(values.slice(0, values.findLastIndex((value) => !kind.isBlank(value)) + 1), typing);
  }

  function append(value: V): Line<V> {
    const line = { value, element: h("div", { class: "cf-row" }), problems: h("div", { class: "cf-problems" }) };
    const control = kind.draw(value, (changed, typing) => {
      line.value = changed;
      send(typing);
    });
    const remover = iconButton(`Remove ${kind.noun}`, ICONS.close, () => {
      drop(line);
      send(false);
    });
    fill(line.element, control, remover, line.problems);
    all.push(line);
    body.append(line.element);
    return line;
  }

  function drop(line: Line<V>): void {
    all = all.filter((other) => other !== line);
    destroyEditors(line.element);
    line.element.remove();
  }

  const add = () => append(kind.blank).element.querySelector<HTMLElement>("input, .cm-content")?.focus();
  const buttons = h("div", { class: "cf-line" }, button(`Add ${kind.noun}`, add, ICONS.plus));
  return {
    element: h("div", { class: "cf-stack" }, body, buttons),
    push(value: V): void {
      for (const line of all.filter((other) => kind.isBlank(other.value))) drop(line);
      append(value);
      send(false);
    },
    set(values: V[]): void {
      all.forEach(drop);
      (values.length || !startBlank ? values : [kind.blank]).forEach(append);
    },
    slot: ({ item }: { item: number | null }) => all[item ?? -1]?.problems,
  };
}

export function rows(field: Field, context: Context, change: Change<Row[]>): Control<Row[]> {
  const parts = field.parts ?? [];
  const draw = (initial: Row, changed: Change<Row>) => {
    let row = initial;
    const cells = parts.map((part) => {
      const edit: Change<string> = (value, typing) => {
        row = { ...row, [part.name]: value };
        changed(row, typing);
      };
      const control = single(part, context, edit, part.hint);
      control.set(row[part.name] ?? "");
      return [h("span", {}, part.label), control.element];
    });
    return h("div", { class: "cf-parts" }, ...cells.flat());
  };
  const blank = Object.fromEntries(parts.map(({ name }) => [name, ""]));
  const isBlank = (row: Row) => Object.values(row).every((value) => value === "");
  return lines<Row>({ noun: field.noun ?? "row", blank, isBlank, draw }, change, true);
}

/** Conditions as SQL, and a builder that writes one from a column, a test and a value. */
export function conditions(field: Field, context: Context, change: Change<string[]>): Control<string[]> {
  const each = { ...(field.each as Field), label: "Condition", hint: "SQL, such as speed > 0" };
  const draw = (value: string, changed: Change<string>) => {
    const control = single(each, context, changed);
    control.set(value);
    return control.element;
  };
  const list = lines<string>({ noun: "condition", blank: "", isBlank: (value) => !value, draw }, change, true);

  const tests = field.tests ?? [];
  const { draft } = context;
  const column = combo({
    label: "Column to test",
    placeholder: "Column",
    options: () => columnOptions(context.columns()),
    commit(picked) {
      draft.column = picked;
      add.disabled = !picked;
    },
  });
  const test = h(
    "select",
    { class: "cf-input", "aria-label": "Test" },
    ...tests.map(({ name }) => h("option", {}, name)),
  );
  const value = h("input", { class: "cf-input", "aria-label": "Value", placeholder: "Value" });
  const fitValue = () => {
    draft.test = test.value;
    value.disabled = !tests[test.selectedIndex]?.takesValue;
    value.placeholder = test.value.endsWith(" in") || test.value === "in" ? "Values, with commas" : "Value";
  };
  const add = button("Add", async () => {
    const sql = await context.build(field, { column: draft.column ?? "", test: test.value, value: value.value });
    if (!sql) return;
    list.push(sql);
    value.value = draft.value = "";
  });
  column.set(draft.column ?? "");
  [test.value, value.value, add.disabled] = [draft.test ?? test.value, draft.value ?? "", !draft.column];
  fitValue();
  test.onchange = fitValue;
  value.oninput = () => {
    draft.value = value.value;
  };
  value.onkeydown = ({ key }) => key !== "Enter" || add.click();
  const builder = h("div", { class: "cf-builder" }, h("small", {}, "Or build one"), column.element, test, value, add);
  list.element.append(builder);
  return list;
}

/** A list of a column's values, which can be filled from the data. */
export function values(field: Field, context: Context, change: Change<string[]>): Control<string[]> {
  const list = chips(field, context, change);
  const find = button("Fill from the data", async () => {
    const found = await context.values(field);
    if (!found) return;
    list.set(found);
    change(found, false);
  });
  return { ...list, element: h("div", { class: "cf-stack" }, list.element, h("div", {}, find)) };
}
