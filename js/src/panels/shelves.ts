// What the palette holds: the types of step in their folders, and the database's tables in their schemas.

import type { Store } from "../store";
import type { Addable } from "../types";

export interface Leaf {
  id: string;
  name: string;
  about: string;
  what: Addable;
  look: { icon: string; colour: string };
}

export interface Folder {
  id: string;
  name: string;
  within: (Folder | Leaf)[];
}

export function isFolder(row: Folder | Leaf): row is Folder {
  return "within" in row;
}

export function shelves(store: Store): Folder[] {
  const folders = [...new Set(store.palette.map((type) => type.folder))].map((name): Folder => {
    const types = store.palette.filter((type) => type.folder === name);
    const within = types.map((look) => ({
      id: look.type,
      name: look.title,
      about: look.about,
      what: { type: look.type },
      look,
    }));
    return { id: name, name, within };
  });
  const look = store.typeOf({ type: "table" });
  const schemas = store.tableFolders().map(({ name: title, schema, tables }): Folder => {
    const leaf = (name: string): Leaf => {
      const table: [string | null, string] = [schema, name];
      return {
        id: JSON.stringify(table),
        name,
        about: `Read ${schema ? `${schema}.` : ""}${name}.`,
        what: { table },
        look,
      };
    };
    return { id: JSON.stringify([schema]), name: title, within: tables.map(leaf) };
  });
  const within = schemas.filter((schema) => schema.within.length);
  return within.length ? [...folders, { id: "Tables", name: "Tables", within }] : folders;
}

/** Every folder, at any depth. */
export function allFolders(folders: Folder[]): Folder[] {
  return folders.flatMap((folder) => [folder, ...allFolders(folder.within.filter(isFolder))]);
}

export function leavesOf(folder: Folder): Leaf[] {
  return folder.within.filter((row): row is Leaf => !isFolder(row));
}
