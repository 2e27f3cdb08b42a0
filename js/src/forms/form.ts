import { fill, h, redraw, sentence, uniqueId } from "../dom";
import type { Failure, Field, Problem, Value } from "../types";
import type { Change, Context, Control } from "./control";
import { destroyEditors } from "./editor";
import { chips, conditions, rows, values } from "./lists";
import { single } from "./single";

export const PAUSE_MS = 350;
const LISTS = { columns: chips, list: chips, values, conditions, rows } as Record<string, unknown>;
const HINT_INSIDE = ["expression", "query"];

/** Edits with one `merge` are one undo step. */
export type Send = (field: string, value: Value, merge: string) => Promise<void>;

function canonical(value: Value | undefined): string {
  return JSON.stringify(value, (_, item) =>
    item?.constructor === Object ? Object.entries(item).sort(([one], [other]) => one.localeCompare(other)) : item,
  );
}

export function problemLine({ severity, message }: Pick<Problem, "severity" | "message">): HTMLElement {
  return h("p", { class: `cf-problem cf-${severity}` }, sentence(message));
}

/** One field's control. What is being typed in it is never overwritten by the kernel's echo of an earlier edit. */
class Binding {
  readonly element: HTMLElement;
  readonly control: Control;
  readonly problems = h("div", { class: "cf-problems" });
  private readonly refusal = h("div", { class: "cf-problems" });
  private shown: string | undefined;
  private latest: Value = "";
  private unsent: Value | undefined;
  private timer = 0;
  private merge = uniqueId();

  constructor(
    readonly field: Field,
    private readonly context: Context,
    private readonly send: Send,
  ) {
    const build: Context["build"] = async (...question) => (await this.attempt(context.build(...question))) ?? "";
    const make = (LISTS[field.control] ?? single) as (f: Field, c: Context, change: Change<Value>) => Control;
    this.control = make(field, { ...context, build }, (value, typing) => {
      clearTimeout(this.timer);
      if (!typing) this.merge = uniqueId();
      this.unsent = value;
      this.shown = canonical(value);
      this.timer = setTimeout(() => this.flush(), PAUSE_MS);
      if (!typing) this.finish();
    });
    this.element = h(
      "div",
      { class: "cf-field", "data-field": field.name, onfocusout: () => this.finish() },
      h("span", { class: "cf-label" }, field.label, field.required && h("abbr", { title: "Required" }, " *")),
      this.control.element,
      this.refusal,
      this.problems,
      !HINT_INSIDE.includes(field.control) && field.hint && h("small", {}, field.hint),
    );
  }

  update(stored: Value): void {
    this.latest = stored;
    const value = this.context.waiting.get(this.field.name)?.value ?? stored; // it may be from a form that has closed
    if (this.unsent !== undefined || canonical(value) === this.shown) return;
    this.shown = canonical(value);
    this.control.set(value);
  }

  async flush(): Promise<void> {
    const value = this.unsent;
    if (value === undefined) return;
    this.unsent = undefined;
    const [{ waiting }, { name }, sent] = [this.context, this.field, { value }];
    waiting.set(name, sent);
    await this.attempt(this.send(name, value, this.merge));
    if (waiting.get(name) === sent) waiting.delete(name);
    this.update(this.latest);
  }

  private finish(): void {
    this.flush();
    this.merge = uniqueId();
  }

  private async attempt<T>(request: Promise<T>): Promise<T | undefined> {
    try {
      const result = await request;
      fill(this.refusal);
      return result;
    } catch (error) {
      const { message } = error as Failure;
      if (this.element.isConnected) fill(this.refusal, problemLine({ severity: "error", message }));
      else this.context.refuse(`${this.field.label} was not changed: ${message}`);
      return undefined;
    }
  }
}

/** The controls for some fields. It is made for one node, so what is typed in it reaches no other. */
export class Form {
  readonly element: HTMLElement;
  private readonly bindings: Binding[];
  private slots = new Set<HTMLElement>();

  constructor(fields: Field[], context: Context, send: Send) {
    this.bindings = fields.map((field) => new Binding(field, context, send));
    this.element = h(
      "fieldset",
      { class: "cf-form", disabled: context.locked },
      ...this.bindings.map((binding) => binding.element),
    );
  }

  /** Show values and problems. Returns the problems that belong to none of the fields. */
  update(values: Record<string, Value>, problems: Problem[] = []): Problem[] {
    const placed = new Map<HTMLElement, Problem[]>([...this.slots].map((slot) => [slot, []]));
    for (const binding of this.bindings) {
      binding.update(values[binding.field.name] ?? "");
      const own = problems.filter((problem) => problem.field === binding.field.name);
      for (const problem of own) {
        const slot = binding.control.slot?.(problem) ?? binding.problems;
        const part = binding.field.parts?.find(({ name }) => name === problem.part);
        const message = part ? `${part.label}: ${problem.message}` : problem.message;
        placed.set(slot, [...(placed.get(slot) ?? []), { ...problem, message }]);
      }
    }
    for (const [slot, listed] of placed) redraw(slot, listed, () => listed.map(problemLine));
    this.slots = new Set([...placed.keys()].filter((slot) => placed.get(slot)?.length));
    return problems.filter((problem) => this.bindings.every((binding) => binding.field.name !== problem.field));
  }

  flush(): void {
    for (const binding of this.bindings) binding.flush();
  }

  destroy(): void {
    destroyEditors(this.element);
  }
}
