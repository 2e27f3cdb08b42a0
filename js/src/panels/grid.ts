import { h } from "../dom";
import type { Column, Preview } from "../types";

function cell(value: string | null, column: Column | undefined): HTMLElement {
  const align = column?.kind === "number" ? "cf-numeric" : undefined;
  if (value === null) return h("td", { class: align }, h("i", { class: "cf-null" }, "NULL"));
  const long = value.length > 36 || value.includes("\n");
  return h("td", { class: align, title: long ? value : undefined }, value.replace(/\r?\n/g, "↵"));
}

/** Each value is the database's own text, so that JavaScript rounds none. */
export function grid(
  { columns, rows }: Pick<Preview, "columns" | "rows">,
  onColumn: (name: string, at: HTMLElement) => void,
): HTMLElement {
  const heading = (name: string) => {
    const made: HTMLElement = h(
      "button",
      { type: "button", class: "cf-link", "aria-haspopup": "menu", onclick: () => onColumn(name, made) },
      name,
    );
    return made;
  };
  const head = columns.map(({ name, type, kind }) =>
    h("th", { class: kind === "number" ? "cf-numeric" : undefined }, heading(name), h("small", {}, type)),
  );
  const body = rows.map((row) => h("tr", {}, ...row.map((value, at) => cell(value, columns[at]))));
  return h("table", { class: "cf-grid" }, h("thead", {}, h("tr", {}, ...head)), h("tbody", {}, ...body));
}
