import { button, h, iconButton, redraw, sentence } from "../dom";
import { ICONS } from "../icons";
import type { Store } from "../store";

const FIRST_SHOWN = 3;
const UNWELL = {
  gone: "The kernel is gone, so the flow cannot be edited here. Run this cell again to go on.",
  offline: "The notebook has lost its connection to the kernel. Edits wait until it is back.",
};

/** What the user must know before going on: a refused command, a file that was not saved, a lost database. */
export function notices(store: Store): HTMLElement {
  const element = h("div", { class: "cf-notices", role: "alert" });
  const line = (tone: string, text: string, ...actions: (HTMLElement | false)[]) =>
    h("div", { class: `cf-notice cf-${tone}` }, h("span", {}, sentence(text)), ...actions);
  const act = (text: string, command: string, args = {}) => button(text, () => store.command(command, args));
  const dismiss = (action: () => unknown) => iconButton("Dismiss", ICONS.close, action);
  let showsAll = false;
  const showAll = () => {
    showsAll = true;
    store.changed();
  };

  store.watch(() => {
    const { refusal, overdue, health, trace } = store;
    const { saveError, conflict, problem, notices: said, noticeCount, file } = store.status;
    const choices = () =>
      conflict
        ? [act("Load the file", "reload"), act("Overwrite it, keeping a copy", "save", { overwrite: true })]
        : [act("Save again", "save", { overwrite: false })];
    showsAll &&= said.length > 0;
    const shown = showsAll ? said : said.slice(0, FIRST_SHOWN);
    const notes = [...shown.map(sentence), noticeCount > shown.length && `…and ${noticeCount - shown.length} more`]
      .filter(Boolean)
      .join("\n");
    const but = store.hasLostEdits ? ", but for those that it had not answered" : "";
    const kept = health === "gone" && file && !saveError ? ` Its edits are in ${file}${but}.` : "";
    redraw(element, [store.trace, refusal, overdue > 0, saveError, conflict, problem, notes, health], () =>
      health !== "well"
        ? [line("error", UNWELL[health] + kept)]
        : [
            overdue > 0 &&
              line("warning", "The kernel has not answered. It may be busy; if it was restarted, run this cell again."),
            trace &&
              line(
                "accent",
                `${trace.column} comes from ${trace.origins.join(", ") || "no table"}.`,
                dismiss(() => store.showTrace(null)),
              ),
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
                said.length > shown.length && button("Show all", showAll),
                dismiss(() => store.command("dismiss")),
              ),
          ],
    );
  });
  return element;
}
