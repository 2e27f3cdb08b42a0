import type { Card } from "../types";
import type { GroupReport, Run, Statistics, StepReport } from "./types";

/** What a view knows of the open run, and of each step's earlier ones. */
export class Progress {
  readonly steps = new Map<string, StepReport>();
  readonly groups = new Map<string, GroupReport>();
  readonly statistics = new Map<string, Statistics>();
  run: Run | null = null;
  /** Goes up when any of this changes. */
  version = 0;
  /** The longest mean time of a step, which is the top of the heat map's scale. */
  longest = 0;
  private readonly edited = new Set<string>();

  /** `cards` come each after its inputs. What follows an edit is worked out here, to keep the edit's message small. */
  review(cards: Iterable<Card | undefined>): void {
    this.version += 1;
    this.edited.clear();
    for (const card of this.steps.size ? cards : []) {
      const stamp = card && this.steps.get(card.id)?.stamp;
      if (!card || typeof stamp !== "string") continue;
      if (stamp !== card.stamp || card.sources.some((id) => this.edited.has(id))) this.edited.add(card.id);
    }
    this.longest = 0;
    for (const { mean } of this.statistics.values()) this.longest = Math.max(this.longest, mean ?? 0);
  }

  /** Whether resuming would run anything. */
  get isUnfinished(): boolean {
    return this.run !== null && (this.run.status !== "done" || this.edited.size > 0 || this.with("failed").length > 0);
  }

  /** Whether the step, or one that feeds it, has changed since it ran. */
  isEdited(id: string): boolean {
    return this.edited.has(id);
  }

  /** The run's report, if it still speaks of the step as it is. */
  of(id: string): StepReport | undefined {
    return this.edited.has(id) ? undefined : this.steps.get(id);
  }

  hasRows(id: string): boolean {
    const report = this.of(id);
    return report?.status === "done" && report.rows !== null && !this.run?.simulated;
  }

  with(status: StepReport["status"]): string[] {
    return [...this.steps.values()].filter((report) => report.status === status).map(({ id }) => id);
  }
}
