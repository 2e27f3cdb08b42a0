// The flow's schedule, in words and with its next runs, and the job that the database has for it.

import type { App } from "../app";
import { button, fill, h } from "../dom";
import { Form, problemLine } from "../forms/form";
import { contextOf, field } from "../inspector/page";
import type { Failure, ScheduledJob } from "../types";

const FIELDS = [
  {
    ...field("cron", "Cron", "suggest", "Minute, hour, day of the month, month and day of the week"),
    default: "0 0 * * *",
    options: ["*/15 * * * *", "0 * * * *", "30 2 * * *", "0 6 * * mon-fri", "0 0 1 * *"],
  },
  { ...field("timezone", "Time zone of the schedule", "zone"), default: "UTC" },
];

export function schedule(app: App): { element: HTMLElement; update(): void; forget(): void } {
  const { store } = app;
  /** For each field, whether what was last typed in it was taken. */
  const taken = new Map<string, Promise<boolean>>();
  const form = new Form(FIELDS, contextOf(app, "the schedule"), (name, value) => {
    const sent = store.edit("set_schedule", { name, value });
    taken.set(
      name,
      sent.then(
        () => true,
        () => false,
      ),
    );
    return sent;
  });
  const [outlook, job, refusal] = [
    h("div", { class: "cf-stack", role: "status", "aria-label": "Next runs" }),
    h("div", { class: "cf-stack", role: "status", "aria-label": "Job" }),
    h("div", { class: "cf-problems" }),
  ];
  const element = h("div", { class: "cf-stack cf-plan", role: "tabpanel", tabindex: "-1" });
  fill(element, form.element, outlook, job, refusal);
  const complaint = ({ message }: Failure) => [problemLine({ severity: "error", message })];
  let asked = "";

  async function change(command: string, args: object = {}): Promise<void> {
    element.focus();
    form.flush();
    if (command === "schedule" && (await Promise.all(taken.values())).includes(false)) {
      // A refused field goes back to its old value, which is not what was asked for.
      taken.clear();
      const message = "Nothing was scheduled, as a field was refused. Correct it, or click again for the times shown.";
      return fill(refusal, problemLine({ severity: "error", message }));
    }
    fill(job, h("small", {}, "Asking the database…"));
    const said = await store
      .ask<string | null>(command, args)
      .then(
        (message) =>
          message ? [problemLine({ severity: "error", message }), h("div", {}, install("Replace that job", true))] : [],
        complaint,
      );
    fill(refusal, ...said);
    asked = "";
    update();
  }

  function install(name: string, replace = false): HTMLElement {
    const made = button(name, () => change("schedule", { replace }));
    made.classList.add("cf-primary");
    return made;
  }

  function described(found: ScheduledJob | null): (HTMLElement | false)[] {
    if (!found) return [h("div", { class: "cf-line" }, install("Schedule"), h("small", {}, "It is not scheduled."))];
    const remove = button("Unschedule", () => change("unschedule"));
    return [
      h("b", {}, `Scheduled. ${found.words}`),
      h("small", {}, found.last),
      Boolean(found.error) && problemLine({ severity: "error", message: `Last error, ${found.error}` }),
      ...found.notes.map((message) => problemLine({ severity: "warning", message })),
      h("div", { class: "cf-line" }, found.outdated && install("Update the job"), remove),
    ];
  }

  function update(): void {
    const { schedule: saved, name, epoch } = store.status;
    form.element.toggleAttribute("disabled", !store.editable);
    // The default zone is the placeholder, so that what is typed does not run on from it.
    form.update({ ...saved, timezone: saved.timezone === "UTC" ? "" : saved.timezone });
    const question = JSON.stringify([saved, name, epoch, store.version]);
    if (question === asked) return;
    asked = question;
    const show = (place: HTMLElement) => (parts: (HTMLElement | false)[]) =>
      question === asked && fill(place, ...parts);
    store.kernel
      .request<{ words: string; runs: string[] }>("outlook")
      .then(({ words, runs }) => [h("b", {}, words), h("ul", {}, ...runs.map((run) => h("li", {}, run)))], complaint)
      .then(show(outlook));
    // Where there can be no job, Schedule tells why and what to do instead.
    store.kernel
      .request<ScheduledJob | null>("job")
      .then(described, () => [h("div", {}, install("Schedule"))])
      .then(show(job));
  }

  return {
    element,
    update,
    forget() {
      asked = "";
      fill(refusal);
    },
  };
}
