import { count, h, redraw } from "../dom";
import type { Store } from "../store";
import type { Card, Failure } from "../types";
import type { KeptRows } from "./types";

/** The rows that the open run holds of a step and of its inputs. The drawer shows them in place of a preview. */
export class Kept {
  readonly element = h("div", { class: "cf-kept", role: "group", "aria-label": "Rows of the run", hidden: true });
  /** What the user has picked, and for which step as it then stood in the run. A null node is the preview. */
  private picked: { about: string; node: string | null } = { about: "", node: null };
  private answer: { question: string; value?: KeptRows; failure?: Failure } = { question: "" };

  constructor(private readonly store: Store) {}

  /** The step whose kept rows are shown for this one. */
  sourceFor(card: Card | undefined): string | undefined {
    if (!card) return undefined;
    const [offered, { about, node }] = [this.offered(card), this.picked];
    if (about === this.about(card) && (node === null || offered.includes(node))) return node ?? undefined;
    const status = this.store.progress.of(card.id)?.status;
    return status === "paused" || status === "failed" || offered[0] === card.id ? offered[0] : undefined;
  }

  pick(card: Card, node: string | null): void {
    this.picked = { about: this.about(card), node };
  }

  read(node: string): Kept["answer"] {
    const { store } = this;
    const question = JSON.stringify([store.progress.run?.id, store.progress.steps.get(node)]);
    if (question !== this.answer.question) {
      const answer: Kept["answer"] = { question };
      this.answer = answer;
      store.kernel
        .request<KeptRows>("kept_rows", { node })
        .then(
          (value) => Object.assign(answer, { value }),
          (failure: Failure) => Object.assign(answer, { failure }),
        )
        .then(() => store.changed());
    }
    return this.answer;
  }

  describe(node: string): string {
    const [all, shown] = [this.store.progress.steps.get(node)?.rows ?? 0, this.answer.value?.rows.length];
    const first = shown !== undefined && shown < all ? `First ${shown} of ` : "";
    return `${first}${count(all, "row")} kept by the run · ${this.store.describe(`n:${node}`).name}`;
  }

  draw(card: Card | undefined): void {
    const [{ store, element }, offered, shown] = [this, card ? this.offered(card) : [], this.sourceFor(card)];
    element.hidden = !offered.length;
    if (!card) return;
    const names = offered.map((id) => (id === card.id ? "Output" : `Input: ${store.describe(`n:${id}`).name}`));
    const choice = (node: string, at: number) => {
      const onclick = () => {
        this.pick(card, node);
        store.changed();
      };
      return h("button", { type: "button", class: "cf-button", onclick }, h("span", { class: "cf-grow" }, names[at]));
    };
    redraw(element, [card.id, offered, names], () => [h("small", {}, "From the run:"), ...offered.map(choice)]);
    element.querySelectorAll("button").forEach((button, at) => {
      button.ariaPressed = String(offered[at] === shown);
    });
  }

  private offered({ id, sources }: Card): string[] {
    return [...new Set([id, ...sources])].filter((node) => this.store.progress.hasRows(node));
  }

  private about({ id }: Card): string {
    const { progress } = this.store;
    return JSON.stringify([progress.run?.id, id, progress.steps.get(id)]);
  }
}
