import { button, h, ICONS, iconButton, redraw, sentence } from "../dom";
import type { Store } from "../store";

const MOST_SHOWN = 20;

/** What the user must know before going on: a refused command, a file that was not saved, a lost database. */
export function notices(store: Store): HTMLElement {
  const element = h("div", { class: "cf-notices", role: "alert" });
  const line = (tone: string, text: string, ...actions: HTMLElement[]) =>
    h("div", { class: `cf-notice cf-${tone}` }, h("span", {}, sentence(text)), ...actions);
  const act = (text: string, command: string, args = {}) => button(text, () => store.command(command, args));

  store.watch(() => {
    const { refusal, overdue } = store;
    const { saveError, conflict, problem, notices: said } = store.status;
    const choices = () =>
      conflict
        ? [act("Load the file", "reload"), act("Overwrite it, keeping a copy", "save", { overwrite: true })]
        : [act("Save again", "save", { overwrite: false })];
    const notes = [...said.slice(0, MOST_SHOWN), ...(said.length > MOST_SHOWN ? ["…"] : [])].map(sentence).join("\n");
    const dismiss = (action: () => unknown) => iconButton("Dismiss", ICONS.close, action);
    redraw(element, [refusal, overdue > 0, saveError, conflict, problem, said], () => [
      overdue > 0 &&
        line("warning", "The kernel has not answered. It may be busy; if it was restarted, run this cell again."),
      refusal &&
        line(
          "error",
          refusal,
          dismiss(() => store.refuse(null)),
        ),
      saveError && line("error", saveError, ...choices()),
      problem && line("error", problem, act("Check again", "refresh")),
      notes &&
        line(
          "warning",
          notes,
          dismiss(() => store.command("dismiss")),
        ),
    ]);
  });
  return element;
}
