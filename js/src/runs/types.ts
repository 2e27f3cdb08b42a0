// What the kernel sends of runs. `cteflow_nb/designer/watching.py` and `running.py` make these shapes.

import type { Key } from "../selection";
import type { Column, Failure, Row } from "../types";

export type RunStatus = "running" | "done" | "paused" | "failed" | "stopped";
export type StepStatus = "waiting" | "running" | "paused" | "done" | "failed" | "skipped" | "disabled" | "cancelled";

export interface Handling {
  breakpoint: boolean;
  on_error: "stop" | "continue";
  retries: number;
  retry_seconds: number;
  conditions: Row[];
  go_to: string;
}

export interface Loop {
  /** Their lists are one value a line. */
  variables: Row[];
  table: string;
  schema: string;
  where: string;
  combine: boolean;
}

export interface Ordering {
  id: string;
  first: Key;
  later: Key;
}

export interface Run {
  id: string;
  status: RunStatus;
  simulated: boolean;
  writes: boolean;
  /** Null while it runs. */
  seconds: number | null;
  error: string | null;
  stopping: RunStatus | null;
}

export interface StepReport {
  id: string;
  status: StepStatus;
  rows: number | null;
  seconds: number | null;
  attempts: number;
  message: string;
  error: Failure | null;
  /** The card's stamp when it ran; null until it has ended. */
  stamp: string | null;
}

export interface GroupReport {
  id: string;
  status: StepStatus;
  done: number;
  total: number;
  seconds: number;
  failed: string[];
  pass: number;
  passes: number;
}

export interface Statistics {
  id: string;
  count: number;
  failures: number;
  status: StepStatus;
  seconds: number | null;
  rows: number | null;
  mean: number | null;
  p95: number | null;
  error: string | null;
  warning: string | null;
  slow: boolean;
}

export interface Target {
  node: string;
  table: string;
  mode: string;
}

export interface Proposal {
  first: Key;
  later: Key;
  table: string;
}

export interface KeptRows {
  columns: Column[];
  rows: (string | null)[][];
}

export interface PastRun {
  id: string;
  started: number;
  seconds: number | null;
  status: RunStatus | "interrupted";
  steps: Record<string, [StepStatus | "interrupted", number | null]>;
}

export interface LogLine {
  at: number;
  node: string | null;
  status: string;
  message: string;
  seconds: number | null;
  rows: number | null;
  pass: number;
}
