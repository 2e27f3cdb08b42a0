import { ICONS } from "./dom";
import type { Kernel } from "./kernel";
import type { Card, Catalog, Failure, NodeType, Snapshot, Status, Update } from "./types";

const PATIENCE_MS = 2000;

/** One view's copy of the flow, and what is selected in it. The kernel owns the flow: this only mirrors it. */
export class Store {
  readonly cards = new Map<string, Card>();
  readonly palette: NodeType[];
  readonly zones: string[];
  status: Status;
  catalog: Catalog | null = null;
  /** The node that the form and the result panel show. */
  selected: string | null = null;
  /** Why the last command was refused. */
  refusal: string | null = null;
  /** The number of commands that the kernel has kept waiting. */
  overdue = 0;
  /** Sends what was typed and not yet sent. */
  flush: () => void = () => {};
  private readonly listeners: (() => void)[] = [];

  constructor(
    readonly kernel: Kernel,
    snapshot: Snapshot,
  ) {
    this.palette = snapshot.palette;
    this.zones = snapshot.zones;
    this.status = { ...snapshot.update.status, epoch: -1 };
    this.take(snapshot.update);
    kernel.onUpdate = (update) => this.take(update);
  }

  get card(): Card | undefined {
    return this.cards.get(this.selected ?? "");
  }

  typeOf(card: Card): NodeType {
    const unknown = { title: card.type, about: "", inputs: null, inputNames: [], colour: "#777", fields: [] };
    const known = this.palette.find((type) => type.type === card.type);
    return known ?? { ...unknown, type: card.type, icon: ICONS.unknown };
  }

  inputsOf(card: Card): Card[] {
    return card.sources.flatMap((id) => this.cards.get(id) ?? []);
  }

  /** Whether a node, and all that feeds it, has no error. */
  isSound(card: Card): boolean {
    const upstream = new Set([card]);
    for (const found of upstream) for (const input of this.inputsOf(found)) upstream.add(input);
    return [...upstream].every((found) => found.problems.every((problem) => problem.severity !== "error"));
  }

  /** Call a function now, and after every change. */
  watch(listener: () => void): void {
    this.listeners.push(listener);
    listener();
  }

  select(id: string | null): void {
    if (id === this.selected) return;
    this.flush();
    this.selected = id;
    this.changed();
  }

  refuse(message: string | null): void {
    this.refusal = message;
    this.changed();
  }

  /** A request that comes after all that was typed. */
  ask<T = void>(command: string, args: object = {}, content?: ArrayBuffer): Promise<T> {
    this.flush();
    return this.kernel.request<T>(command, args, content);
  }

  /** A command whose refusal is shown above the canvas. */
  async command<T = void>(command: string, args: object = {}, content?: ArrayBuffer): Promise<T | undefined> {
    let late = 0;
    const timer = setTimeout(() => {
      late = 1;
      this.overdue += 1;
      this.changed();
    }, PATIENCE_MS);
    try {
      const result = await this.ask<T>(command, args, content);
      this.refusal = null;
      return result;
    } catch (error) {
      this.refusal = (error as Failure).message;
      return undefined;
    } finally {
      clearTimeout(timer);
      this.overdue -= late;
      this.changed();
    }
  }

  private take({ cards, removed, status }: Update): void {
    for (const id of removed) this.cards.delete(id);
    for (const card of cards) this.cards.set(card.id, card);
    if (!this.card) this.selected = null;
    if (status.epoch !== this.status.epoch) this.readCatalog(status.epoch);
    this.status = status;
    this.changed();
  }

  private async readCatalog(epoch: number): Promise<void> {
    this.catalog = null;
    // If this fails so does the check of the flow, whose reason is shown.
    const catalog = await this.kernel.request<Catalog | null>("catalog").catch(() => null);
    if (epoch !== this.status.epoch) return;
    this.catalog = catalog;
    this.changed();
  }

  private changed(): void {
    for (const listener of this.listeners) listener();
  }
}
