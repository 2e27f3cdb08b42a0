import { deduce, type Facts, hasError, RUN_STATES, type State } from "./facts";
import type { Drafts } from "./forms/control";
import type { Health } from "./host";
import { ICONS, SLATE } from "./icons";
import type { Kernel } from "./kernel";
import { Progress } from "./runs/progress";
import { sealedOff } from "./runs/sealed";
import type { Ordering } from "./runs/types";
import { idsOf, type Key, keysOf } from "./selection";
import type * as Sent from "./types";
import type { Annotation, Card, Container, Failure, NodeType, Size, Update } from "./types";

const PATIENCE_MS = 2000;
const UNKNOWN: Facts = { stamp: 0, disabled: false, idle: null, sound: false };
const UNKNOWN_TYPE = { about: "", inputs: null, inputNames: [], colour: "#767676", folder: "", fields: [] };

function apply<T extends { id: string }>(items: Map<string, T>, { changed, removed }: Sent.Difference<T>): boolean {
  for (const id of removed) items.delete(id);
  for (const item of changed) items.set(item.id, item);
  return changed.length + removed.length > 0;
}

/** One view's copy of the flow, and what is selected in it. The kernel owns the flow: this only mirrors it. */
export class Store {
  readonly cards = new Map<string, Card>();
  readonly containers = new Map<string, Container>();
  readonly annotations = new Map<string, Annotation>();
  readonly orderings = new Map<string, Ordering>();
  readonly progress = new Progress();
  readonly tests: Record<string, string[]>;
  readonly palette: NodeType[];
  readonly zones: string[];
  readonly colours: string[];
  status: Sent.Status;
  /** Goes up when a card, a container, an annotation or an ordering edge changes. */
  version = 0;
  catalog: Sent.Catalog | null = null;
  selection: ReadonlySet<Key> = new Set();
  /** The node whose rows are shown in place of the selected one's. */
  peek: string | null = null;
  /** The node being previewed, and the stamp at which each node's preview failed. */
  readonly previews = { running: null as string | null, failed: new Map<string, number>() };
  trace: Sent.Trace | null = null;
  readonly drafts = new Map<string, Drafts>();
  /** Why the last command was refused. */
  refusal: string | null = null;
  /** The number of commands that the kernel has kept waiting. */
  overdue = 0;
  /** Whether the kernel went with an edit unanswered. */
  hasLostEdits = false;
  health: Health = "well";
  /** Sends what was typed and not yet sent. */
  flush: () => void = () => {};
  /** What no card needs waits for this: each request makes JupyterLab redraw its status, and keeps the kernel busy. */
  readonly painted = new Promise((done) => requestAnimationFrame(() => setTimeout(done, 50)));
  private readonly types: Map<string, NodeType>;
  private readonly sizes = new Map<string, Size & { stamp: number }>();
  private readonly listeners: (() => void)[] = [];
  private unanswered = 0;
  private facts = new Map<string, Facts>();
  /** Of the last update; null while the whole flow is being asked for again. */
  private number: number | null = null;

  constructor(
    readonly kernel: Kernel,
    readonly me: Sent.Person,
    snapshot: Sent.Snapshot,
  ) {
    this.palette = snapshot.palette;
    this.types = new Map(snapshot.palette.map((known) => [known.type, known]));
    this.tests = snapshot.tests;
    this.zones = snapshot.zones;
    this.colours = snapshot.colours;
    this.status = { ...snapshot.update.status, epoch: -1 };
    this.take(snapshot.update);
    kernel.onUpdate = (update) => {
      if (this.number === null) return;
      if (update.number === this.number + 1) this.take(update);
      else this.rejoin();
    };
  }

  get ids(): Sent.Ids {
    return idsOf(this.selection);
  }

  /** What is selected, if it is just one thing. */
  get only(): Key | undefined {
    return this.selection.size === 1 ? [...this.selection][0] : undefined;
  }

  get card(): Card | undefined {
    return this.only?.startsWith("n") ? this.cards.get(this.only.slice(2)) : undefined;
  }

  get container(): Container | undefined {
    return this.only?.startsWith("c") ? this.containers.get(this.only.slice(2)) : undefined;
  }

  get annotation(): Annotation | undefined {
    return this.only?.startsWith("a") ? this.annotations.get(this.only.slice(2)) : undefined;
  }

  get editable(): boolean {
    return !this.status.locked && this.health !== "gone";
  }

  typeOf({ type }: { type: string }): NodeType {
    return this.types.get(type) ?? { ...UNKNOWN_TYPE, type, title: type, icon: ICONS.unknown };
  }

  keys(): Key[] {
    return keysOf({
      nodes: [...this.cards.keys()],
      containers: [...this.containers.keys()],
      annotations: [...this.annotations.keys()],
    });
  }

  /** How a thing is named in a list. */
  describe(key: Key): { name: string; detail: string; look: { icon: string; colour: string } } {
    const id = key.slice(2);
    const [card, note] = [key[0] === "n" && this.cards.get(id), key[0] === "a" && this.annotations.get(id)];
    if (card) return { name: card.label || id, detail: this.typeOf(card).title, look: this.typeOf(card) };
    const kind = note ? note.kind : "container";
    const detail = kind.charAt(0).toUpperCase() + kind.slice(1);
    const name = note ? note.text : this.containers.get(id)?.label;
    return { name: name || detail, detail, look: { icon: ICONS[kind], colour: SLATE } };
  }

  /** The tables that can be added: those that the user has registered, and those of each schema. */
  tableFolders(): { name: string; schema: string | null; tables: string[] }[] {
    const { registered = [], schemas = [] } = this.catalog ?? {};
    return [
      { name: "Your data", schema: null, tables: registered },
      ...schemas.map((one) => ({ ...one, schema: one.name })),
    ];
  }

  inputsOf(card: Card): Card[] {
    return card.sources.flatMap((id) => this.cards.get(id) ?? []);
  }

  membersOf(container: string): Card[] {
    return [...this.cards.values()].filter((card) => card.container === container);
  }

  /** The arguments of the command that removes edges of both kinds. */
  cutting(edges: [string, string][], orderings: string[]): object {
    const found = orderings.flatMap((id) => this.orderings.get(id) ?? []);
    return { edges, orderings: found.map(({ first, later }) => [first, later]) };
  }

  factsOf({ id }: { id: string }): Facts {
    return this.facts.get(id) ?? UNKNOWN;
  }

  sizeOf(card: Card): Size | undefined {
    const size = this.sizes.get(card.id);
    return size?.stamp === this.factsOf(card).stamp ? size : undefined;
  }

  /** The size that a step had before it, or one that feeds it, was changed. */
  staleSizeOf(card: Card): Size | undefined {
    return this.sizeOf(card) || this.factsOf(card).idle ? undefined : this.sizes.get(card.id);
  }

  showTrace(trace: Sent.Trace | null): void {
    this.trace = trace;
    this.changed();
  }

  stateOf(card: Card): State {
    const { disabled, idle, sound, stamp } = this.factsOf(card);
    const report = this.progress.of(card.id);
    if (hasError(card) && (!report || report.status === "waiting")) return "error";
    if (disabled || idle) return disabled ? "disabled" : "idle";
    if (report) return RUN_STATES[report.status];
    if (this.previews.running === card.id) return "running";
    if (this.previews.failed.get(card.id) === stamp) return "failed";
    if (card.problems.length) return "warning";
    return !sound ? "waiting" : this.status.connection && this.status.checks ? "ready" : "unchecked";
  }

  /** Call a function now, and after every change. */
  watch(listener: () => void): void {
    this.listeners.push(listener);
    listener();
  }

  changed(): void {
    for (const listener of this.listeners) listener();
  }

  select(keys: Iterable<Key>): void {
    const wanted = new Set([...keys].filter((key) => this.has(key)));
    if (wanted.size === this.selection.size && [...wanted].every((key) => this.selection.has(key))) return;
    this.flush();
    [this.selection, this.peek] = [wanted, null];
    this.changed();
  }

  refuse(message: string | null): void {
    this.refusal = message;
    this.changed();
  }

  setHealth(health: Health): void {
    this.health = health;
    this.hasLostEdits ||= health === "gone" && this.unanswered > 0;
    if (health === "well") this.rejoin();
    this.changed();
  }

  /** A request that comes after all that was typed. */
  ask<T = void>(command: string, args: object = {}, content?: ArrayBuffer): Promise<T> {
    this.flush();
    return this.kernel.request<T>(command, args, content);
  }

  /** A request that the kernel should answer at once. Until it has, nothing is said to be saved. */
  async edit<T = void>(command: string, args: object, content?: ArrayBuffer): Promise<T> {
    let late = 0;
    const timer = setTimeout(() => {
      late = 1;
      this.overdue += 1;
      this.changed();
    }, PATIENCE_MS);
    this.unanswered += 1;
    try {
      return await this.kernel.request<T>(command, args, content);
    } finally {
      clearTimeout(timer);
      this.unanswered -= 1;
      this.overdue -= late;
      if (late) this.changed();
    }
  }

  /** An edit after all that was typed, whose refusal is shown above the canvas. It then gives undefined. */
  async command<T = null>(command: string, args: object = {}, content?: ArrayBuffer): Promise<T | undefined> {
    let refusal: string | null = null;
    this.flush();
    try {
      return await this.edit<T>(command, args, content);
    } catch (error) {
      refusal = (error as Failure).message;
      return undefined;
    } finally {
      if (refusal !== this.refusal) this.refuse(refusal);
    }
  }

  private has(key: Key): boolean {
    const items = { n: this.cards, c: this.containers, a: this.annotations }[key.charAt(0)];
    return Boolean(items?.has(key.slice(2)));
  }

  /** An update was lost on the way, so the next ones would be applied to the wrong flow. */
  private async rejoin(): Promise<void> {
    this.number = null;
    const snapshot = await this.kernel.request<Sent.Snapshot>("join", { person: this.me }).catch(() => null);
    if (!snapshot) return;
    const { steps, groups, statistics } = this.progress;
    for (const items of [this.cards, this.containers, this.annotations, this.orderings, steps, groups, statistics])
      items.clear();
    this.version += 1;
    this.take(snapshot.update);
  }

  private take({ number, cards, containers, annotations, orderings, sizes, status, ...runs }: Update): void {
    const salt = ({ timezone, dialect, epoch }: Sent.Status) => JSON.stringify([timezone, dialect, epoch]);
    const changes = [
      apply(this.cards, cards),
      apply(this.containers, containers),
      apply(this.annotations, annotations),
      apply(this.orderings, orderings),
    ];
    const { progress } = this;
    const reports = [
      apply(progress.steps, runs.steps),
      apply(progress.groups, runs.groups),
      apply(progress.statistics, runs.statistics),
    ];
    if (changes.includes(true) || salt(status) !== salt(this.status)) {
      this.version += 1;
      const before = this.facts;
      this.facts = deduce(
        this.cards,
        this.containers,
        sealedOff(this.cards, this.containers, this.orderings),
        salt(status),
      );
      if (Object.keys(this.trace?.columns ?? {}).some((id) => before.get(id)?.stamp !== this.facts.get(id)?.stamp))
        this.trace = null;
      for (const id of cards.removed) this.sizes.delete(id);
      this.selection = new Set([...this.selection].filter((key) => this.has(key)));
      if (!this.cards.has(this.peek ?? "")) this.peek = null;
    }
    progress.run = status.run;
    if ([...reports, ...changes].includes(true))
      progress.review([...this.facts.keys()].map((id) => this.cards.get(id)));
    for (const size of sizes.changed) this.sizes.set(size.id, { ...size, stamp: this.factsOf(size).stamp });
    if (status.epoch !== this.status.epoch) this.readCatalog(status.epoch);
    [this.status, this.number] = [status, number];
    this.changed();
  }

  private async readCatalog(epoch: number): Promise<void> {
    this.catalog = null;
    await this.painted;
    // If this fails so does the check of the flow, whose reason is shown.
    const catalog = await this.kernel.request<Sent.Catalog | null>("catalog").catch(() => null);
    if (epoch !== this.status.epoch) return;
    this.catalog = catalog;
    this.changed();
  }
}
