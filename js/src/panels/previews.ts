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
}

/** The latest rows of the last few steps that were previewed, and the SQL of one. */
export class Previews {
  private readonly kept = new Map<string, Answer<Preview>>();
  private compiled: Answer<string> | undefined;
  private running: Answer<Preview> | undefined;
  private asked = 0;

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

  /** The query that ran, or else the one that would. */
  sqlOf(card: Card): { sql?: string | null; failure?: Failure } {
    const [ran, compiled] = [this.ran(card), this.compiled?.node === card.id ? this.compiled : undefined];
    const failure = (ran ?? compiled)?.failure;
    return { sql: ran ? ran.value?.sql : compiled?.value, failure: failure && { ...failure, details: null } };
  }

  async run(card: Card, failing = false): Promise<void> {
    const [{ store, kept }, answer] = [this, this.question<Preview>(card, failing)];
    this.running = answer;
    store.previews.running = card.id;
    store.changed();
    await this.settle(answer, "preview", { failing });
    if (this.running !== answer) return; // a newer preview has taken its place
    [this.running, store.previews.running] = [undefined, null];
    kept.delete(card.id);
    kept.set(card.id, answer);
    if (kept.size > MOST_KEPT) kept.delete([...kept.keys()][0] ?? "");
    if (answer.failure && !answer.failure.cancelled) store.previews.failed.set(card.id, answer.stamp);
    else store.previews.failed.delete(card.id);
    store.changed();
  }

  async compile(card: Card): Promise<void> {
    if (this.ran(card) || this.isOf(card, this.compiled)) return;
    this.compiled = this.question(card, false);
    await this.settle(this.compiled, "sql", {});
    this.store.changed();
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
