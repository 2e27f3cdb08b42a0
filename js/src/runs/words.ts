// How runs and their settings are told.

import { count } from "../dom";
import { compact, RUN_STATES, STATES } from "../facts";
import type { Store } from "../store";
import type { Card, Container, Row } from "../types";

export type Tone = (typeof STATES)[keyof typeof STATES]["tone"];

export interface Line {
  words: string;
  tone: Tone;
}

export function duration(seconds: number): string {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${(seconds / 60).toFixed(seconds < 600 ? 1 : 0)} min`;
}

export function joined(...parts: (string | false | null | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

export function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function conditionInWords({ on, schema, name, test, value }: Row): string {
  return [on, [schema, name].filter(Boolean).join("."), test, value].filter(Boolean).join(" ");
}

/** A step's place in the open run, or else how its last run went. */
export function lineOfStep({ progress }: Store, { id }: Card): Line | undefined {
  const [report, past] = [progress.of(id), progress.statistics.get(id)];
  if (progress.isEdited(id)) return { words: "Edited since it ran", tone: "muted" };
  if (report && report.status !== "done") {
    const words = report.status === "paused" ? "Paused at its breakpoint" : capital(report.status);
    const tone = STATES[RUN_STATES[report.status]].tone;
    return { words: joined(words, report.attempts > 1 && `attempt ${report.attempts}`), tone };
  }
  if (report && progress.run?.simulated) return { words: "Simulated", tone: "good" };
  const last = report ?? past;
  if (!last) return undefined;
  const slow = Boolean(past?.slow) && !(report && progress.run?.status === "running");
  const words = joined(
    last.status === "failed" ? "Failed last" : slow && "Slow",
    last.rows !== null && `${compact(last.rows)} row${last.rows === 1 ? "" : "s"}`,
    last.seconds !== null && duration(last.seconds),
    typeof past?.mean === "number" && `avg ${duration(past.mean)}`,
  );
  return { words: words || "Done", tone: slow || last.status === "failed" ? "warning" : report ? "good" : "muted" };
}

export function lineOfGroup({ progress }: Store, { id, execution }: Container, members: Card[]): Line | undefined {
  const group = progress.groups.get(id);
  if (group) {
    const words = joined(
      capital(group.status),
      `${group.done} of ${group.total}`,
      group.pass > 0 && `pass ${group.pass}/${group.passes}`,
      group.seconds > 0 && !progress.run?.simulated && duration(group.seconds),
    );
    return { words, tone: STATES[RUN_STATES[group.status]].tone };
  }
  const times = execution ? members.flatMap((member) => progress.statistics.get(member.id)?.seconds ?? []) : [];
  const sum = times.reduce((one, other) => one + other, 0);
  return times.length ? { words: `Last run ${duration(sum)}`, tone: "muted" } : undefined;
}

/** What a run does with a step, where that is not the usual. */
export function handlingInWords({ handling }: Card): string {
  if (!handling) return "";
  return joined(
    handling.breakpoint && "breakpoint",
    handling.conditions.length > 0 && `only if ${handling.conditions.map(conditionInWords).join(" and ")}`,
    handling.retries > 0 && `up to ${count(handling.retries + 1, "attempt")}`,
    handling.on_error === "continue" && "the run goes on if it fails",
  );
}
