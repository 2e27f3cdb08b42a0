import type { Store } from "../store";
import type { Card, Failure, Preview } from "../types";

const MOST_KEPT = 20;

/** What the kernel said of a step as it was at `stamp`. */
interface Answer<T> {
  number: number;
  node: string;
  stamp: number;
  /** It is of the rows that fail the step's checks. */
  failing: boolean;
  value?: T;
  failure?: Failure;
  /** When the rows were read, by this page's clock, which may differ from the kernel's. */
  since?: number;
}

/** The latest rows of the last few steps that were previewed, and the SQL of one. The kernel keeps more. */
export class Previews {
  private readonly kept = new Map<string, Answer<Preview>>();
  private compiled: Answer<string> | undefined;
  private running: Answer<Preview> | undefined;
  private asked = 0;
  /** What the kernel was last asked to recall, and whether it has answered. */
  private recalled = { question: "", done: false };

  constructor(private readonly store: Store) {}

  of(card: Card): Answer<Preview> | undefined {
    return this.kept.get(card.id);
  }

  isFresh(card: Card): boolean {
    return this.isOf(card, this.of(card));
  }

  /** Whether the step's rows, as it is now, are here or on their way. */
  has(card: Card): boolean {
    return this.isOf(card, this.running?.node === card.id ? this.running : this.of(card));
  }

  /** The query that ran, or else the one that would; and the plain query, if slices of it ran. */
  sqlOf(card: Card): { sql?: string | null; plain?: string | null; failure?: Failure } {
    const [ran, compiled] = [this.ran(card), this.compiled?.node === card.id ? this.compiled : undefined];
    const failure = (ran ?? compiled)?.failure;
    const sql = ran ? ran.value?.sql : compiled?.value;
    return { sql, plain: ran?.value?.compiled, failure: failure && { ...failure, details: null } };
  }

  /** Fetch the rows that the kernel has kept of the step as it is now. Returns whether that has been tried. */
  recall(card: Card): boolean {
    const question = JSON.stringify([card.id, this.store.factsOf(card).stamp]);
    if (question !== this.recalled.question) {
      this.recalled = { question, done: false };
      this.ask(card, this.recalled);
    }
    return this.recalled.done;
  }

  async run(card: Card, failing = false): Promise<void> {
    const [{ store }, answer] = [this, this.question<Preview>(card, failing)];
    this.running = answer;
    store.previews.running = card.id;
    store.changed();
    await this.settle(answer, "preview", { failing });
    if (this.running !== answer) return; // a newer preview has taken its place
    [this.running, store.previews.running] = [undefined, null];
    this.keep(answer);
    this.recalled = { question: "", done: false }; // another step may be shown by now, and `result` must follow it
    store.changed();
  }

  async compile(card: Card): Promise<void> {
    if (this.ran(card) || this.isOf(card, this.compiled)) return;
    this.compiled = this.question(card, false);
    await this.settle(this.compiled, "sql", {});
    this.store.changed();
  }

  /** It asks for rows that are here already too: another view may have newer ones, and `result` follows the page. */
  private async ask(card: Card, recalled: { done: boolean }): Promise<void> {
    const { store } = this;
    await store.painted;
    const here = this.isFresh(card) ? this.of(card) : undefined;
    const failing = here?.failing ?? false;
    const request = here?.failure ? null : store.kernel.request<Preview | null>("recall", { node: card.id, failing });
    const value = await request?.catch(() => null);
    recalled.done = true;
    // The answer comes after the update for each edit that the kernel had made, so it is of the present stamp.
    const asked = this.running?.node === card.id ? this.running : undefined;
    if (value && !this.isOf(card, asked) && !(this.isFresh(card) && value.at === this.of(card)?.value?.at)) {
      this.keep({ ...this.question<Preview>(card, failing), value });
      if (asked) {
        [this.running, store.previews.running] = [undefined, null]; // it is of an edit that was taken back
        store.kernel.tell("cancel", { commands: ["preview"] });
      }
    }
    store.changed();
  }

  private keep(answer: Answer<Preview>): void {
    const [{ store, kept }, { node, value, failure, stamp }] = [this, answer];
    kept.delete(node);
    kept.set(node, { ...answer, since: value && Date.now() - value.age * 1000 });
    if (kept.size > MOST_KEPT) kept.delete([...kept.keys()][0] ?? "");
    const culprit = failure?.problems[0]?.node;
    if (failure && !failure.cancelled) store.previews.failed.set(node, stamp);
    else store.previews.failed.delete(node);
    if (culprit && store.factsOf({ id: node }).stamp === stamp)
      store.previews.failed.set(culprit, store.factsOf({ id: culprit }).stamp);
  }

  private ran(card: Card): Answer<Preview> | undefined {
    return this.isFresh(card) && !this.of(card)?.failure?.cancelled ? this.of(card) : undefined;
  }

  private isOf(card: Card, answer: Answer<unknown> | undefined): boolean {
    return answer?.node === card.id && answer.stamp === this.store.factsOf(card).stamp;
  }

  private question<T>(card: Card, failing: boolean): Answer<T> {
    return { number: ++this.asked, node: card.id, stamp: this.store.factsOf(card).stamp, failing };
  }

  private async settle<T>(answer: Answer<T>, command: string, args: object): Promise<void> {
    try {
      answer.value = await this.store.kernel.request<T>(command, { node: answer.node, ...args });
    } catch (error) {
      answer.failure = error as Failure;
    }
  }
}
