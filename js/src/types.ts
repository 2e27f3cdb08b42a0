// What the kernel sends. `cteflow_nb/views/cards.py` and `cteflow_nb/designer` make these shapes.

import type { GroupReport, Handling, Loop, Ordering, Run, Statistics, StepReport } from "./runs/types";

export type Row = Record<string, string>;
export type Value = string | string[] | Row[];

export interface Field {
  /** The input whose columns it offers, if only one's. */
  side?: number | null;
  name: string;
  control: string;
  label: string;
  required: boolean;
  hint: string;
  default?: string;
  options?: string[];
  /** The connection's schema from which a table is picked, or the field whose column has the values. */
  of?: string | null;
  each?: Field;
  noun?: string;
  parts?: Field[];
  tests?: { name: string; takesValue: boolean }[];
}

export interface NodeType {
  type: string;
  title: string;
  about: string;
  inputs: number | null;
  inputNames: string[];
  colour: string;
  icon: string;
  folder: string;
  /** What counting finds out about such a step, besides its size. */
  writes?: boolean;
  counts?: "matches" | "failures" | null;
  fields: Field[];
}

export interface Column {
  name: string;
  sql: string;
  type: string;
  kind: string | null;
}

export interface Problem {
  node: string | null;
  field: string | null;
  item: number | null;
  part: string | null;
  message: string;
  severity: "error" | "warning";
  where: string;
}

export interface Card {
  id: string;
  type: string;
  label: string;
  description: string;
  summary: string;
  sources: string[];
  x: number;
  y: number;
  colour: string;
  disabled: boolean;
  container: string | null;
  values: Record<string, Value>;
  /** Changes with the node's own type, parameters and inputs. */
  stamp: string;
  /** The same for all the nodes of one cycle. */
  cycle: string | null;
  problems: Problem[];
  /** Null if a run treats it as usual. */
  handling: Handling | null;
}

export interface Container {
  id: string;
  label: string;
  collapsed: boolean;
  disabled: boolean;
  execution: boolean;
  conditions: Row[];
  loop: Loop | null;
}

export interface Annotation {
  id: string;
  kind: "note" | "highlight";
  text: string;
  x: number;
  y: number;
  width: number;
  height: number;
  colour: string;
}

export interface Shape {
  id: string;
  /** The names by which SQL reads the node, shortest first. */
  sqlNames: string[];
  columns: Column[] | null;
  tableColumns: Column[] | null;
}

export interface Size {
  id: string;
  rows: number;
  columns: number;
  at: number;
  /** The rows are the database's guess. */
  estimated: boolean;
  /** They are those of a preview, which was cut short. */
  orMore: boolean;
  join?: { findings: { message: string; grave: boolean }[]; times: number | null } | null;
  failing?: number | null;
}

export interface Variable {
  name: string;
  type: string;
  default: string;
  value: string;
  choices: string[];
}

export interface ColumnProfile {
  name: string;
  type: string;
  nulls: number;
  distinct: number;
  min: string | null;
  max: string | null;
  histogram: number[];
  commonest: [string, number][];
}

export interface Profile {
  rows: number;
  whole: boolean;
  scope: string;
  columns: ColumnProfile[];
}

/** Where a column comes from. */
export interface Trace {
  column: string;
  columns: Record<string, string[]>;
  edges: [string, string][];
  origins: string[];
}

export interface Version {
  number: number;
  at: number;
  type: string;
  summary: string;
  values: Record<string, Value>;
}

export interface Person {
  id: string;
  name: string;
  initials: string;
}

export interface Ids {
  nodes: string[];
  containers: string[];
  annotations: string[];
}

/** What a new node is to be: of a type, or one that reads a schema's table. */
export type Addable = { type: string } | { table: [string | null, string] };

export interface Plan {
  targets: { table: string; mode: string; words: string; query: string }[];
  sql: string;
  warnings: Problem[];
  atomic: boolean;
  /** To be sent back with the write. */
  seen: string;
}

export interface ScheduledJob {
  words: string;
  last: string;
  error: string | null;
  notes: string[];
  outdated: boolean;
}

export interface Status {
  schedule: { cron: string; timezone: string };
  name: string;
  description: string;
  timezone: string;
  result: string | null;
  problem: string | null;
  dialect: string;
  locked: boolean;
  /** The titles of the steps that undo and redo would take. */
  undo: string | null;
  redo: string | null;
  revision: number;
  checking: boolean;
  /** How many checks have ended. Columns may differ after each. */
  checks: number;
  counting: "quick" | "exact" | null;
  variables: Variable[];
  people: Person[];
  file: string | null;
  suggestedPath: string | null;
  saveError: string | null;
  conflict: boolean;
  notices: string[];
  noticeCount: number;
  connection: { title: string; embedded: boolean } | null;
  /** Changes when the catalog must be read again. */
  epoch: number;
  run: Run | null;
  /** Changes when the history of runs may have. */
  recorded: number;
  /** Some step has rows that one query cannot give. */
  needsRun: boolean;
}

export interface Difference<T> {
  changed: T[];
  removed: string[];
}

export interface Update {
  number: number;
  cards: Difference<Card>;
  containers: Difference<Container>;
  annotations: Difference<Annotation>;
  sizes: Difference<Size>;
  orderings: Difference<Ordering>;
  steps: Difference<StepReport>;
  groups: Difference<GroupReport>;
  statistics: Difference<Statistics>;
  status: Status;
}

export interface Viewport {
  x: number;
  y: number;
  zoom: number;
}

export interface Snapshot {
  palette: NodeType[];
  zones: string[];
  colours: string[];
  /** The tests that a condition can make, by what it checks. */
  tests: Record<string, string[]>;
  viewport: Viewport | null;
  /** The class of the output that stands for the designer where there is no kernel. */
  still: string;
  update: Update;
}

export interface Catalog {
  schemas: { name: string; tables: string[] }[];
  visible: string[];
  registered: string[];
  roles: Record<string, string>;
}

export interface Preview {
  columns: Column[];
  rows: (string | null)[][];
  sql: string;
  /** The plain query, if `sql` is slices of it. */
  compiled: string | null;
  seconds: number;
  /** When the query began, by the kernel's clock, and how many seconds ago that was. */
  at: number;
  age: number;
  limited: boolean;
}

export interface Failure {
  message: string;
  problems: Problem[];
  sql?: string | null;
  details?: string | null;
  cancelled?: boolean;
  /** What a cancelled write could not take back. */
  remains?: string;
}
