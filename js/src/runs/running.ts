// Starting a run and steering it.

import type { App } from "../app";
import { button, h } from "../dom";
import { ask } from "../overlays/question";
import { recall, remember } from "../preferences";
import type { Target } from "./types";

export type Scope =
  | { only?: string[]; start?: string[]; section?: string[] }
  | { container: string; which: "group" | "onward" | "failed" };

export class Running {
  serial = recall("serial", false);
  heat = false;
  /** A start or a resume is on its way to the kernel. */
  starting = false;
  /** The writes that the user has allowed, so that resuming asks only about others. */
  private allowed: { run?: string; targets: Target[] } = { targets: [] };

  constructor(private readonly app: App) {}

  get isBusy(): boolean {
    return this.starting || this.app.store.progress.run?.status === "running";
  }

  get canStart(): boolean {
    const { store } = this.app;
    return store.health === "well" && store.cards.size > 0 && !this.isBusy;
  }

  get canResume(): boolean {
    return this.canStart && this.app.store.progress.isUnfinished;
  }

  start(scope: Scope = {}, simulate = false): Promise<void> {
    return this.launch("run", { scope, simulate, serial: this.serial }, []);
  }

  resume(): Promise<void> {
    const { run, targets } = this.allowed;
    return this.launch("resume_run", {}, run === this.app.store.progress.run?.id ? targets : []);
  }

  steer(action: "pause" | "stop" | "cancel" | "close"): void {
    this.app.store.command("steer_run", { action });
  }

  toggleSerial(): void {
    this.serial = !this.serial;
    remember("serial", this.serial);
  }

  toggleHeat(): void {
    this.heat = !this.heat;
    this.app.canvas.heat = this.heat;
    this.app.store.changed();
  }

  /** The kernel starts nothing that would write a table beyond `allowed`: it answers with all that it would write. */
  private async launch(command: string, args: object, allowed: Target[], write = true): Promise<void> {
    const { store } = this.app;
    this.starting = true;
    store.changed();
    const targets = await store.command<Target[] | null>(command, { ...args, allowed, write });
    this.starting = false;
    store.changed();
    if (targets === null) this.allowed = { run: store.progress.run?.id, targets: allowed };
    const writes = targets ? await this.confirm(targets) : undefined;
    if (targets && writes !== undefined) await this.launch(command, args, writes ? targets : [], writes);
  }

  private confirm(targets: Target[]): Promise<boolean | undefined> {
    const { store, root } = this.app;
    const line = ({ node, table, mode }: Target) =>
      h(
        "div",
        {},
        h("b", {}, table),
        mode && ` · ${mode}`,
        h("br", {}),
        h("small", {}, store.describe(`n:${node}`).name),
      );
    return ask<boolean>(root, "This run writes", (answer) => ({
      content: [h("small", {}, `On ${store.status.connection?.title}:`), ...targets.map(line)],
      buttons: [button("Run and write", () => answer(true)), button("Run without writing", () => answer(false))],
    }));
  }
}
