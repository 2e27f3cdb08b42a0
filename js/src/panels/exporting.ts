import type { App } from "../app";
import { button, download, h } from "../dom";
import { exportDiagram } from "../export/diagram";
import { ICONS } from "../icons";
import { under } from "../overlays/float";
import { menu } from "../overlays/menu";
import { popover } from "../overlays/popover";

export function exporting({ store, canvas, root, results }: App): HTMLElement {
  const code = h("textarea", { class: "cf-input cf-query", "aria-label": "Python code", readonly: true, wrap: "off" });
  const said = h("small", { role: "status" });
  const copy = button(
    "Copy",
    async () => {
      code.select();
      const copied = await navigator.clipboard?.writeText(code.value).then(
        () => true,
        () => false,
      );
      code.focus();
      said.textContent = copied ? "Copied." : "This page may not use the clipboard. Press Ctrl+C.";
    },
    ICONS.copy,
  );
  const python = popover(
    root,
    h("span", { hidden: true }),
    "Python",
    h("b", {}, "The flow as Python"),
    code,
    h("div", { class: "cf-line" }, copy, said),
  );
  const showPython = async () => {
    const text = await store.command<string>("python");
    [code.value, said.textContent] = [text ?? "", ""];
    python.toggle(text !== undefined);
  };
  const file = (command: string, extension: string) => async () => {
    const text = await store.command<string>(command);
    if (text !== undefined) download(store.status.name, extension, [text]);
  };
  const entries = () => {
    const disabled = store.health === "gone";
    return [
      { name: "Flow as YAML", disabled, run: file("export", "yaml") },
      { name: "Flow as Python…", disabled, run: showPython },
      { name: "Write as a psql script", disabled, run: file("script", "sql") },
      { name: "Flow as a web page", disabled, run: file("page", "html") },
      null,
      ...(["png", "svg", "pdf"] as const).map((format) => ({
        name: `Diagram as ${format.toUpperCase()}`,
        disabled: !canvas.scene.items.size,
        run: () => exportDiagram(canvas, format),
      })),
      null,
      ...["CSV", "Parquet", "Arrow"].map((format) => ({
        name: `Rows as ${format}`,
        disabled: !results.canDownload,
        run: () => results.download(format.toLowerCase()),
      })),
    ];
  };
  const opener = button("Export", () => menu(root, "Export", entries(), under(opener)), ICONS.save);
  opener.ariaHasPopup = "menu";
  return h("div", { class: "cf-anchor" }, opener, python.element);
}
