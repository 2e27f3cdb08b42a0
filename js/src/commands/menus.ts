import type { App } from "../app";
import type { Point } from "../canvas/geometry";
import type { Wire } from "../canvas/scene";
import { hue } from "../canvas/theme";
import { h, icon } from "../dom";
import { ICONS } from "../icons";
import { pointer } from "../overlays/float";
import { type Entries, type Entry, menu } from "../overlays/menu";
import type { Container } from "../types";
import type { Action } from "./actions";

/** Each has a name for the kernel, a title, and the number of selected items that it needs. */
const ALIGNMENTS = ["left", "centre", "right", "top", "middle", "bottom"].map(
  (side) => [side, `Align ${side}`, 2] as const,
);
const DISTRIBUTIONS = [
  ["across", "Distribute horizontally", 3],
  ["down", "Distribute vertically", 3],
] as const;

function entry(action: Action, name = action.name): Entry {
  const mark = action.icon ? icon(action.icon) : undefined;
  return { name, mark, keys: action.keys?.[0], disabled: action.can?.() === false, run: action.run };
}

/** What each menu offers. */
export class Menus {
  constructor(private readonly app: App) {}

  /** The menu of the selection, or of the canvas, from the keyboard or a button. */
  open(at?: Point): void {
    const { x, y, w, h } = this.app.placeOf();
    menu(
      this.app.root,
      "Actions",
      this.ofSelection() ?? this.ofCanvas(),
      at ?? { x: x + Math.min(w, 180) / 2, y: y + h / 2 },
    );
  }

  openAt(event: MouseEvent, wire?: Wire): void {
    const entries = wire ? this.ofWire(wire, event) : (this.ofSelection() ?? this.ofCanvas(event));
    menu(this.app.root, "Actions", entries, pointer(event));
  }

  tidy(): Entries {
    const { store, editing, actions } = this.app;
    const homes = new Set(store.ids.containers);
    const items =
      store.selection.size - store.ids.nodes.filter((id) => homes.has(store.cards.get(id)?.container ?? "")).length;
    const one = ([action, name, least]: readonly [string, string, number], have = items): Entry => ({
      name,
      disabled: !store.editable || have < least,
      run: () => editing.tidy(action, name),
    });
    return [
      entry(actions.tidy),
      one(["selection", "Tidy selection", 2]),
      one(["apart", "Remove overlaps", 2], store.cards.size + store.annotations.size),
      null,
      ...ALIGNMENTS.map((alignment) => one(alignment)),
      null,
      ...DISTRIBUTIONS.map((distribution) => one(distribution)),
      null,
      one(["grid", "Snap all to grid", 0]),
    ];
  }

  run(): Entries {
    const { actions: a, running } = this.app;
    return [
      entry(a.run),
      ...this.runParts(),
      null,
      entry(a.simulate),
      { name: "One step at a time", checked: running.serial, run: () => running.toggleSerial() },
      null,
      entry(a.sync),
      entry(a.runs),
      { name: "Heat map on the canvas", checked: running.heat, run: () => running.toggleHeat() },
    ];
  }

  private runParts(): Entries {
    const { store, actions: a } = this.app;
    return [
      entry(a.runSelected, store.card && "Run this step"),
      entry(a.runOnward),
      !store.card && entry(a.runSection),
    ];
  }

  private ofRunning(): Entries {
    const { store, actions: a } = this.app;
    const { nodes } = store.ids;
    const set = nodes.length > 0 && nodes.every((id) => store.cards.get(id)?.handling?.breakpoint);
    return [
      { name: "Run", mark: icon(ICONS.play), more: this.runParts() },
      entry(a.breakpoint, set ? "Clear breakpoint" : "Set breakpoint"),
    ];
  }

  private ofExecution({ id, execution }: Container): Entries {
    const { store, actions: a } = this.app;
    const run = () => store.command("set_execution", { id, changes: { execution: !execution } });
    const switcher = { name: "Execution", checked: execution, disabled: !store.editable, run };
    if (!execution) return [switcher];
    return [
      switcher,
      entry(a.runGroup),
      entry(a.runGroupOnward),
      ...[a.showFailure, a.retryGroup].map((action) => action.can() && entry(action)),
      entry(a.runAfter),
      entry(a.configure, "Conditions and loop"),
    ];
  }

  private colour(): Entry {
    const { store } = this.app;
    const now = (store.card ?? store.annotation)?.colour;
    const more = ["", ...store.colours].map((colour) => {
      const mark = h("span", { class: "cf-icon cf-swatch" });
      mark.style.background = hue(colour) ?? "";
      const run = () => store.command("colour", { ids: store.ids, colour });
      return {
        name: colour.replace(/./, (first) => first.toUpperCase()) || "Default",
        mark,
        checked: colour === now,
        run,
      };
    });
    return { name: "Colour", disabled: !store.editable, more };
  }

  private ofSelection(): Entries | undefined {
    const { store, actions: a, editing } = this.app;
    const { card, container, annotation } = store;
    const switcher = entry(a.switch, editing.isDisabled ? "Enable" : "Disable");
    const copying = [entry(a.duplicate), entry(a.copy), entry(a.cut)];
    if (!store.selection.size) return undefined;
    if (card) {
      const looking = [a.configure, a.details, a.inputs, a.outputs, a.preview].map((action) => entry(action));
      const wiring = [entry(a.add, "Add a step after"), entry(a.insert), entry(a.connect), entry(a.runAfter)];
      const changing = [entry(a.rename), entry(a.convert), switcher, this.colour()];
      return [
        ...looking,
        ...this.ofRunning(),
        null,
        ...changing,
        null,
        ...wiring,
        null,
        ...copying,
        null,
        entry(a.remove),
        entry(a.tearOut),
      ];
    }
    if (container) {
      const fold = {
        name: container.collapsed ? "Expand" : "Collapse",
        disabled: !store.editable,
        run: () => editing.fold(container),
      };
      return [
        entry(a.rename),
        fold,
        switcher,
        this.colour(),
        entry(a.ungroup),
        null,
        ...this.ofExecution(container),
        null,
        ...copying,
        null,
        entry(a.remove, "Delete with its steps"),
      ];
    }
    if (annotation) {
      return [
        entry(a.rename, annotation.kind === "note" ? "Edit text" : "Edit label"),
        this.colour(),
        null,
        ...copying,
        null,
        entry(a.remove),
      ];
    }
    const arranging = [entry(a.group), entry(a.ungroup), entry(a.highlight), { name: "Tidy", more: this.tidy() }];
    return [
      ...arranging,
      null,
      ...this.ofRunning(),
      null,
      switcher,
      this.colour(),
      null,
      ...copying,
      null,
      entry(a.remove),
      entry(a.tearOut),
    ];
  }

  private ofCanvas(event?: MouseEvent): Entries {
    const { store, actions: a, adding, editing, clipboard, canvas } = this.app;
    const at = event && canvas.camera.pointOf(event);
    return [
      { ...entry(a.add), run: () => (event ? adding.pickAt(event, {}) : a.add.run()) },
      { ...entry(a.note), run: () => editing.addNote(at) },
      entry(a.highlight),
      {
        name: "Paste",
        keys: "Ctrl+V",
        disabled: !store.editable || !clipboard.copied.text,
        run: () => clipboard.paste(at),
      },
      null,
      entry(a.all),
      entry(a.find),
      entry(a.fit),
      { name: "Tidy", more: this.tidy() },
      { name: "Run", mark: icon(ICONS.play), more: this.run() },
    ];
  }

  private ofWire({ edges, orderings }: Wire, event: MouseEvent): Entries {
    const { store, adding, results } = this.app;
    const run = () => store.command("disconnect", store.cutting(edges, orderings));
    const disconnect = { name: "Disconnect", disabled: !store.editable, run };
    if (orderings.length) return [disconnect];
    const [after, before] = edges[0] ?? [];
    return [
      { name: "Preview", disabled: edges.length > 1, run: () => results.show(after) },
      {
        name: "Insert a step",
        disabled: !store.editable || edges.length > 1,
        run: () => adding.pickAt(event, { after, before }),
      },
      disconnect,
    ];
  }
}
