import type { Column, Field, Problem, Shape, Value } from "../types";

export interface Option {
  value: string;
  detail?: string;
}

/** What outlasts one thing's form. */
export interface Drafts {
  /** What a builder holds and has not yet added. */
  draft: Record<string, string>;
  /** The last value of each field that was sent and not yet answered. */
  waiting: Map<string, { value: Value }>;
}

/** What a control can offer. Each is read when needed, so it is never out of date. */
export interface Context extends Drafts {
  root: HTMLElement;
  locked: boolean;
  inputs(): Shape[];
  /** The columns of the node's inputs, or of its table; with `side`, of that input alone. */
  columns(side?: number | null): Column[];
  schemas(): { name: string; tables: string[] }[];
  tables(field: Field): string[];
  zones: string[];
  /** The pairs of columns on which the node's two inputs are likely to join. */
  keys(): Promise<[string, string][]>;
  /** The values that the input has in the column of the field's `of`. */
  values(field: Field): Promise<string[] | undefined>;
  /** Ask the kernel for the SQL that a builder's answers mean. */
  build(field: Field, answers: Record<string, string>): Promise<string>;
  /** Say above the canvas what a form that has closed cannot. */
  refuse(message: string): void;
}

/** `typing` says that more is likely to follow, so the edit may wait a moment. */
export type Change<V> = (value: V, typing: boolean) => void;

export interface Control<V extends Value = Value> {
  element: HTMLElement;
  set(value: V): void;
  /** Where a problem of one of its rows is shown. */
  slot?(problem: Problem): HTMLElement | undefined;
}

export function columnOptions(columns: Column[]): Option[] {
  return columns.map((column) => ({ value: column.name, detail: column.type }));
}
