// What can be done with one column of a step.

import type { App } from "../app";
import { under } from "../overlays/float";
import { editInPlace } from "../overlays/inline";
import { menu } from "../overlays/menu";
import type { Trace } from "../types";

export function columnMenu({ root, store, toast }: App, node: string, column: string, at: HTMLElement): void {
  const { x, y } = at.getBoundingClientRect();
  const rename = async () => {
    const name = await editInPlace(root, "Name of the column", column, { x, y, w: 200, h: 26 }, false);
    const done =
      name !== undefined && (await store.command("rename_column", { node, old: column, new: name })) !== undefined;
    if (done) toast.say(`Renamed to ${name}, here and in all that follows`, true);
  };
  const trace = async () => {
    const found = await store.command<Omit<Trace, "column">>("lineage", { node, column });
    if (found) store.showTrace({ ...found, column });
  };
  const entries = [
    { name: "Rename", disabled: !store.editable, run: rename },
    { name: "Show where it comes from", run: trace },
  ];
  menu(root, column, entries, under(at));
}
