// CodeMirror is over a third of the bundle and no first paint needs it, so it is carried as text until SQL is shown.

import { evaluate } from "../script";

type Editor = typeof import("./codemirror");

declare const EDITOR: string;
let loaded: Editor | undefined;

function editor(): Editor {
  loaded ??= evaluate<Editor>("editor", EDITOR);
  return loaded;
}

export const sqlBlock: Editor["sqlBlock"] = (sql) => editor().sqlBlock(sql);
export const sqlEditor: Editor["sqlEditor"] = (...given) => editor().sqlEditor(...given);
export const destroyEditors: Editor["destroyEditors"] = (within) => loaded?.destroyEditors(within);
