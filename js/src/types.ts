// What the kernel sends. `cteflow_nb/views/cards.py` and `designer/mirror.py` make these shapes.

export type Row = Record<string, string>;
export type Value = string | string[] | Row[];

export interface Field {
  name: string;
  control: string;
  label: string;
  required: boolean;
  hint: string;
  default?: string;
  options?: string[];
  /** The connection's schema from which a table is picked. */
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
  /** The names by which SQL reads the node, shortest first. */
  sqlNames: string[];
  values: Record<string, Value>;
  /** Changes whenever the node's rows may. */
  stamp: string;
  cycle: number | null;
  problems: Problem[];
  columns: Column[] | null;
  tableColumns: Column[] | null;
}

export interface Status {
  name: string;
  description: string;
  timezone: string;
  result: string | null;
  problem: string | null;
  canUndo: boolean;
  canRedo: boolean;
  checking: boolean;
  file: string | null;
  suggestedPath: string | null;
  saveError: string | null;
  conflict: boolean;
  notices: string[];
  connection: { title: string; embedded: boolean } | null;
  /** Changes when the catalog must be read again. */
  epoch: number;
}

export interface Update {
  cards: Card[];
  removed: string[];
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
  viewport: Viewport | null;
  update: Update;
}

export interface Catalog {
  schemas: { name: string; tables: string[] }[];
  visible: string[];
  roles: Record<string, string>;
}

export interface Preview {
  columns: Column[];
  rows: (string | null)[][];
  sql: string;
  seconds: number;
  limited: boolean;
}

export interface Failure {
  message: string;
  problems: Problem[];
  sql?: string | null;
  details?: string | null;
  cancelled?: boolean;
}
