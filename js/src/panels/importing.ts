// The ways in which things come into a flow from outside: a flow's file, a query, a file of data.

import type { App } from "../app";
import { MAX_FLOW_BYTES } from "../commands/clipboard";
import { button, h } from "../dom";
import { ICONS } from "../icons";
import { under } from "../overlays/float";
import { menu } from "../overlays/menu";
import { type Popover, popover } from "../overlays/popover";
import { keysOf } from "../selection";
import type { Ids, Viewport } from "../types";

const CSV_OPTIONS = [
  ["delim", "Delimiter", ";"],
  ["decimal_separator", "Decimal mark", ","],
  ["skip", "Rows to skip", "1"],
  ["encoding", "Encoding", "cp1252"],
  ["dateformat", "Date format", "%d/%m/%Y"],
] as const;

function primary(text: string, run: () => unknown): HTMLElement {
  const made = button(text, run);
  made.classList.add("cf-primary");
  return h("div", {}, made);
}

function flowChooser({ store, canvas }: App): HTMLInputElement {
  const input = h("input", { type: "file", accept: ".yaml,.yml", hidden: true });
  input.onchange = async () => {
    const file = input.files?.[0];
    if (!file) return;
    if (file.size > MAX_FLOW_BYTES) store.refuse(`A flow file can be 10 MB at most, and ${file.name} is larger.`);
    else {
      const viewport = await store.command<Viewport | null>("import", {}, await file.arrayBuffer());
      if (viewport !== undefined) canvas.camera.open(viewport);
    }
    input.value = "";
  };
  return input;
}

function queryBox(app: App): Popover {
  const { store, canvas, root } = app;
  const text = h("textarea", {
    class: "cf-input cf-query",
    "aria-label": "Query",
    placeholder: "WITH …",
    spellcheck: "false",
  });
  const build = async () => {
    const content = new TextEncoder().encode(text.value);
    if (content.length > MAX_FLOW_BYTES) return store.refuse("A query can be 10 MB at most.");
    const { x, y, h: height } = canvas.scene.bounds;
    const request = store.ask<Ids>("paste_sql", { at: [x, y + height + (height && 60)] }, content.buffer);
    if (!(await panel.attempt(request))) return;
    text.value = "";
    panel.toggle(false);
    store.select(keysOf({ nodes: (await request).nodes.slice(-1) }));
    canvas.camera.fit();
    app.focus();
  };
  text.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    build();
  };
  const note = h("small", {}, "Each CTE becomes a step that can be previewed. The last gives the query's own rows.");
  const panel = popover(
    root,
    h("span", { hidden: true }),
    "Paste a query",
    h("b", {}, "Paste a query"),
    text,
    note,
    primary("Make steps", build),
  );
  return panel;
}

function fileBox(app: App): Popover {
  const { store, root, adding, toast } = app;
  const input = (label: string, placeholder: string) =>
    h("input", { class: "cf-input", "aria-label": label, placeholder, spellcheck: "false" });
  const path = input("Path of the file", "data/trips.csv");
  const options = CSV_OPTIONS.map(([name, label, example]) => ({
    name,
    label,
    box: input(label, `such as ${example}`),
  }));
  const read = async () => {
    const given = Object.fromEntries(options.filter(({ box }) => box.value).map(({ name, box }) => [name, box.value]));
    const request = store.ask<string>("register", { path: path.value.trim(), options: given });
    if (!(await panel.attempt(request))) return;
    const name = await request;
    panel.toggle(false);
    const known = [...store.cards.values()].some(
      ({ type, values }) => type === "table" && values.table_name === name && !values.schema,
    );
    if (!known) await adding.add({ table: [null, name] });
    toast.say(
      `The flow keeps only the name. In a new kernel, import the file again, or call db.register("${name}", …).`,
    );
  };
  for (const box of [path, ...options.map(({ box }) => box)]) box.onkeydown = ({ key }) => key !== "Enter" || read();
  const panel = popover(
    root,
    h("span", { hidden: true }),
    "Read a file",
    h("b", {}, "Read a CSV or Parquet file"),
    path,
    h("small", {}, "Its path where the kernel runs. A CSV is taken as UTF-8, and the rest is detected if left empty."),
    h("div", { class: "cf-parts" }, ...options.flatMap(({ label, box }) => [h("span", {}, label), box])),
    primary("Read", read),
  );
  return panel;
}

export class Importing {
  readonly element: HTMLElement;
  readonly query: Popover;
  readonly file: Popover;

  constructor(app: App) {
    const chooser = flowChooser(app);
    [this.query, this.file] = [queryBox(app), fileBox(app)];
    const entries = [
      { name: "Steps from a query…", run: () => this.query.toggle(true) },
      { name: "Table from CSV or Parquet…", run: () => this.file.toggle(true) },
      null,
      { name: "Replace the flow from YAML…", run: () => chooser.click() },
    ];
    const opener = button("Import", () => menu(app.root, "Import", entries, under(opener)), ICONS.open);
    opener.ariaHasPopup = "menu";
    this.element = h("div", { class: "cf-anchor" }, opener, this.query.element, this.file.element, chooser);
    app.store.watch(() => {
      opener.disabled = !app.store.editable;
    });
  }
}
