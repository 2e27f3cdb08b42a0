import { button, count, h, redraw } from "../dom";
import { popover } from "../overlays/popover";
import type { Store } from "../store";

export function connection(store: Store, root: HTMLElement): HTMLElement {
  const opener = h("button", { type: "button", class: "cf-button cf-connection", "aria-label": "Connection" });
  const url = h("input", {
    class: "cf-input",
    type: "password",
    autocomplete: "off",
    "aria-label": "Connection URL",
    placeholder: "postgresql://user:password@host:5432/database",
  });
  const connect = button("Connect", async () => {
    if (!url.value.trim()) url.focus();
    else if (await panel.attempt(store.ask("open", { url: url.value }))) url.value = "";
  });
  connect.classList.add("cf-primary");
  url.onkeydown = ({ key }) => key !== "Enter" || connect.click();
  const demo = button("Use the demo", () => panel.attempt(store.ask("open", { url: null })));
  const disconnect = button("Disconnect", () => store.command("close_connection"));
  const refresh = button("Refresh", () => store.command("refresh"), undefined, "Read the tables and columns again");
  const schemas = h("div", { class: "cf-schemas" });
  const panel = popover(
    root,
    opener,
    "Connection",
    h("span", { class: "cf-label" }, "PostgreSQL URL, or a .duckdb file"),
    url,
    h("small", {}, "It goes to the kernel, and is never saved in the flow or the notebook."),
    h("div", { class: "cf-line" }, connect, demo, disconnect, refresh),
    schemas,
  );

  store.watch(() => {
    const [title, { catalog }] = [store.status.connection?.title, store];
    opener.classList.toggle("cf-connected", Boolean(title));
    redraw(opener, title, () => [h("span", {}, title ?? "Not connected")]);
    disconnect.hidden = refresh.hidden = !title;
    demo.hidden = Boolean(title);
    const counts = new Map(catalog?.schemas.map(({ name, tables }) => [name, count(tables.length, "table")]));
    redraw(schemas, [...counts], () =>
      [...counts].map(([name, tables]) =>
        h("div", { class: "cf-line" }, h("span", { class: "cf-grow" }, name), tables),
      ),
    );
  });
  return panel.element;
}
