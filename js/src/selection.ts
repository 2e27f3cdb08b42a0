// One text names anything on the canvas: a letter for its kind, and its id.

import type { Ids } from "./types";

export type Key = `${"n" | "c" | "a"}:${string}`;

export function keysOf({ nodes = [], containers = [], annotations = [] }: Partial<Ids>): Key[] {
  return [
    ...nodes.map((id): Key => `n:${id}`),
    ...containers.map((id): Key => `c:${id}`),
    ...annotations.map((id): Key => `a:${id}`),
  ];
}

export function idsOf(keys: Iterable<Key>): Ids {
  const of = (kind: string) => [...keys].filter((key) => key.startsWith(kind)).map((key) => key.slice(2));
  return { nodes: of("n"), containers: of("c"), annotations: of("a") };
}
