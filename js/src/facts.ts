// What follows for each node from those before it. The page works it out, so that an edit's message stays small.

import { count } from "./dom";
import { ICONS } from "./icons";
import type { Card, Container, Size } from "./types";

export interface Facts {
  /** Changes whenever the node's rows may. */
  stamp: number;
  /** By itself or with its container. */
  disabled: boolean;
  /** The disabled node because of which this one has no rows, by the rule of `graph/order.py`. */
  idle: string | null;
  /** Neither the node nor any that feeds it has an error. */
  sound: boolean;
}

export const STATES = {
  ready: { icon: ICONS.check, tone: "good", words: "Ready" },
  unchecked: { icon: ICONS.ring, tone: "muted", words: "Not checked against a database" },
  running: { icon: ICONS.running, tone: "accent", words: "Running" },
  waiting: { icon: ICONS.paused, tone: "muted", words: "Waits for a step before it to be mended" },
  warning: { icon: ICONS.warning, tone: "warning", words: "Has a warning" },
  error: { icon: ICONS.error, tone: "error", words: "Has a problem" },
  failed: { icon: ICONS.error, tone: "error", words: "Its preview failed" },
  disabled: { icon: ICONS.off, tone: "muted", words: "Disabled" },
  idle: { icon: ICONS.off, tone: "muted", words: "Depends on a disabled step" },
  queued: { icon: ICONS.queued, tone: "muted", words: "Waits for its turn in the run" },
  held: { icon: ICONS.paused, tone: "warning", words: "Paused at its breakpoint" },
  done: { icon: ICONS.done, tone: "good", words: "Done" },
  broke: { icon: ICONS.error, tone: "error", words: "Failed in the run" },
  skipped: { icon: ICONS.skipped, tone: "muted", words: "Skipped" },
  cancelled: { icon: ICONS.stopped, tone: "muted", words: "The run was stopped before it ended" },
} as const;

export const RUN_STATES = {
  waiting: "queued",
  running: "running",
  paused: "held",
  done: "done",
  failed: "broke",
  skipped: "skipped",
  disabled: "disabled",
  cancelled: "cancelled",
} as const;

export type State = keyof typeof STATES;

export function hasError(card: Card): boolean {
  return card.problems.some((problem) => problem.severity === "error");
}

export const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

export function shortly({ rows, estimated, orMore }: Size): string {
  return orMore ? `${rows}+` : `${estimated ? "~" : ""}${compact(rows)}`;
}

export function sizeInWords({ rows, columns, estimated, orMore }: Size): string {
  return `${orMore ? `${rows}+ rows` : `${estimated ? "~" : ""}${count(rows, "row")}`} · ${count(columns, "col")}`;
}

function hash(text: string): number {
  let sum = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) sum = Math.imul(sum ^ text.charCodeAt(at), 0x01000193);
  return sum;
}

export function deduce(
  cards: Map<string, Card>,
  containers: Map<string, Container>,
  sealedOff: Map<string, string>,
  salt: string,
): Map<string, Facts> {
  const [found, entered] = [new Map<string, Facts>(), new Set<string>()];
  const stack = [...cards.values()]; // a chain can be too long for recursion
  for (let card = stack.at(-1); card; card = stack.at(-1)) {
    if (!entered.has(card.id)) {
      entered.add(card.id);
      stack.push(...card.sources.flatMap((id) => (entered.has(id) ? [] : (cards.get(id) ?? []))));
      continue;
    }
    stack.pop();
    if (found.has(card.id)) continue;
    const inputs = card.sources.map((id) => found.get(id));
    const disabled = card.disabled || Boolean(containers.get(card.container ?? "")?.disabled);
    const cause = disabled && inputs.length !== 1 ? card.id : inputs.find((input) => input?.idle)?.idle;
    const idle = sealedOff.get(card.id) ?? cause ?? null;
    const stamp = hash([salt, card.stamp, disabled, idle !== null, ...inputs.map((input) => input?.stamp)].join());
    found.set(card.id, { stamp, disabled, idle, sound: !idle && !hasError(card) && inputs.every((i) => i?.sound) });
  }
  return found;
}
