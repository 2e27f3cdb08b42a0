import type { App } from "../app";
import { fill, h, icon, iconButton, scrollWithin, searchable, typeIcon, uniqueId } from "../dom";
import { ICONS } from "../icons";
import { pointer, under } from "../overlays/float";
import { menu } from "../overlays/menu";
import { recall, remember } from "../preferences";
import type { Catalog } from "../types";
import { Dock } from "./dock";
import { allFolders, type Folder, isFolder, type Leaf, leavesOf, shelves } from "./shelves";

const MOST_ROWS = 200;
const ROW = 26;
const ROOMY = 1040;

interface Row {
  /** A favourite has two rows, so this is more than its item's id. */
  key: string;
  item: Folder | Leaf;
  parent?: Row;
  depth: number;
  element: HTMLElement;
}

/** A tree of what can be added; with a filter typed, a plain list of what matches. */
export class Palette {
  readonly dock: Dock;
  private readonly filter = h("input", {
    class: "cf-input",
    type: "search",
    placeholder: "Filter…",
    "aria-label": "Filter steps",
  });
  private readonly tree = h("div", { class: "cf-tree", tabindex: "0", "aria-label": "Steps to add" });
  private readonly nothing = h("p", { class: "cf-empty", role: "status" });
  private readonly opened = new Set(recall<string[]>("folders", []));
  private readonly favourites = new Set(recall<string[]>("favourites", []));
  private folders: Folder[] = [];
  private rows: Row[] = [];
  private active: Row | undefined;

  constructor(private readonly app: App) {
    const { store, root } = app;
    const panel = h("nav", { class: "cf-palette", "aria-label": "Palette" });
    this.dock = new Dock("palette", "left", panel);
    this.dock.title = "Steps";
    this.dock.start(!store.cards.size || (root.clientWidth || window.innerWidth) >= ROOMY);
    const expand = iconButton("Expand all folders", ICONS.boxPlus, () => this.open(allFolders(this.folders), true));
    const collapse = iconButton("Collapse all folders", ICONS.boxMinus, () =>
      this.open(allFolders(this.folders), false),
    );
    const header = h("header", {}, h("b", { class: "cf-grow" }, "Steps"), expand, collapse, this.dock.arrow);
    fill(panel, header, h("div", { class: "cf-filter" }, this.filter), this.nothing, this.tree);

    this.filter.oninput = () => {
      this.active = undefined;
      this.draw();
    };
    this.filter.onkeydown = (event) => {
      const first = this.filter.value.trim() ? this.rows[0] : undefined;
      if (event.key === "ArrowDown") this.tree.focus();
      else if (event.key === "Enter" && first) this.use(first);
      else return;
      event.preventDefault();
    };
    this.tree.onkeydown = (event) => this.press(event);
    this.tree.onfocus = () => this.tree.matches(":focus-visible") && this.activate(this.active ?? this.rows[0]);
    let catalog: Catalog | null | undefined;
    store.watch(() => {
      panel.classList.toggle("cf-readonly", !store.editable);
      if (catalog === store.catalog) return;
      [catalog, this.folders] = [store.catalog, shelves(store)];
      this.draw();
    });
  }

  private draw(): void {
    const [wanted, { scrollTop }] = [searchable(this.filter.value), this.tree];
    const section = (name: string, rows: (HTMLElement | false)[]) =>
      rows.length > 0 &&
      h(
        "div",
        { role: "group", "aria-label": name },
        h("div", { class: "cf-heading", "aria-hidden": "true" }, name),
        ...rows,
      );
    const matching = (test: (leaf: Leaf) => boolean) => (folder: Folder) => leavesOf(folder).filter(test);
    const all = allFolders(this.folders);
    this.rows = [];
    this.tree.role = wanted ? "listbox" : "tree";
    if (wanted) {
      const found = matching(({ name }) => searchable(name).includes(wanted));
      fill(
        this.tree,
        ...all.map((folder) => section(folder.name, this.some(found(folder), undefined, MOST_ROWS - this.rows.length))),
      );
    } else {
      const favourites = all.flatMap(matching(({ id }) => this.favourites.has(id)));
      fill(this.tree, section("Favourites", this.some(favourites)), ...this.some(this.folders));
    }
    fill(this.nothing, !this.rows.length && "No matching steps");
    this.tree.hidden = !this.rows.length;
    this.activate(
      this.rows.find(({ key }) => key === this.active?.key),
      false,
    );
    this.tree.scrollTop = scrollTop;
  }

  private some(items: (Folder | Leaf)[], parent?: Row, most = MOST_ROWS): HTMLElement[] {
    const rest = items.length - most;
    const more =
      rest > 0 ? [h("small", { "aria-hidden": "true" }, `${rest.toLocaleString("en")} more: use the filter`)] : [];
    return [...items.slice(0, most).map((item) => this.row(item, parent)), ...more];
  }

  private row(item: Folder | Leaf, parent?: Row): HTMLElement {
    const [depth, inTree] = [parent ? parent.depth + 1 : 1, this.tree.role === "tree"];
    const element = h("div", {
      class: "cf-shelf",
      id: uniqueId(),
      role: inTree ? "treeitem" : "option",
      "aria-label": item.name,
    });
    const row: Row = { key: `${parent?.key}/${item.id}`, item, parent, depth, element };
    if (inTree) element.ariaLevel = String(depth);
    element.style.setProperty("--cf-depth", String(depth - 1));
    this.rows.push(row);
    if (isFolder(item)) return this.folder(row, item);

    const liked = this.favourites.has(item.id);
    const words = liked ? "Remove from favourites" : "Add to favourites";
    const star = h(
      "span",
      { class: `cf-star${liked ? " cf-liked" : ""}`, title: words, onclick: () => this.like(item) },
      icon(ICONS.star),
    );
    fill(element, typeIcon(item.look), h("span", { class: "cf-grow" }, item.name), star);
    element.title = `${item.name}\n${item.about}\nClick to add it, or drag it to the canvas, an edge or a step.`;
    element.onpointerdown = (event) => {
      this.activate(row, false);
      if (event.button !== 0 || star.contains(event.target as Node) || !this.app.store.editable) return;
      this.app.adding.drag(item.what, item.name, element, event, () => this.use(row));
    };
    element.onclick = ({ detail }) => detail === 0 && this.use(row); // from a screen reader
    element.oncontextmenu = (event) => {
      event.preventDefault();
      this.offer(row, pointer(event));
    };
    return element;
  }

  private folder(row: Row, item: Folder): HTMLElement {
    const [{ element }, open] = [row, this.opened.has(item.id)];
    const group = open && h("div", { role: "group", id: uniqueId() }, ...this.some(item.within, row));
    const guide = h("div", { class: "cf-guide", title: "Collapse this folder", onclick: () => this.use(row) });
    element.ariaExpanded = String(open);
    element.onclick = () => this.use(row);
    if (group) element.setAttribute("aria-owns", group.id);
    fill(
      element,
      icon(open ? ICONS.boxMinus : ICONS.boxPlus),
      icon(ICONS.folder),
      h("b", { class: "cf-grow", title: item.name }, item.name),
    );
    const frame = h("div", { class: "cf-folder", role: "none" }, element, open && guide, group);
    frame.style.setProperty("--cf-depth", String(row.depth - 1));
    return frame;
  }

  private activate(row: Row | undefined, reveal = true): void {
    this.active?.element.removeAttribute("aria-selected");
    this.active = row;
    row?.element.setAttribute("aria-selected", "true");
    this.tree.setAttribute("aria-activedescendant", row?.element.id ?? "");
    if (reveal && row) scrollWithin(this.tree, row.element, ROW * Math.max(row.depth - 1, isFolder(row.item) ? 0 : 1));
  }

  private use(row: Row): void {
    const { item, element } = row;
    this.activate(row, false);
    if (isFolder(item)) {
      this.open([item], !this.opened.has(item.id));
      this.activate(this.active);
    } else if (this.app.store.editable) {
      element.animate({ background: ["color-mix(in srgb, var(--cf-accent) 45%, transparent)", "transparent"] }, 500);
      this.app.adding.add(item.what);
    }
  }

  private open(folders: Folder[], open: boolean): void {
    for (const { id } of folders) this.opened[open ? "add" : "delete"](id);
    remember("folders", [...this.opened]);
    this.draw();
  }

  private like({ id }: Leaf): void {
    if (!this.favourites.delete(id)) this.favourites.add(id);
    remember("favourites", [...this.favourites]);
    this.draw();
  }

  private offer(row: Row, at = under(row.element)): void {
    const { item } = row;
    if (isFolder(item)) return;
    const entries = [
      { name: "Add to the canvas", disabled: !this.app.store.editable, run: () => this.use(row) },
      {
        name: this.favourites.has(item.id) ? "Remove from favourites" : "Add to favourites",
        run: () => this.like(item),
      },
    ];
    menu(this.app.root, item.name, entries, at);
  }

  private press(event: KeyboardEvent): void {
    const { rows, active = rows[0] } = this;
    if (!active || event.ctrlKey || event.metaKey || event.altKey) return;
    const [at, open] = [rows.indexOf(active), isFolder(active.item) ? this.opened.has(active.item.id) : undefined];
    const go = (row: Row | undefined) => () => this.activate(row ?? active);
    const use = () => this.use(active);
    const keys: Record<string, false | (() => void)> = {
      ArrowDown: go(rows[at + 1]),
      ArrowUp: go(rows[at - 1]),
      ArrowRight: open === false ? use : go(rows[at + 1]),
      ArrowLeft: open ? use : go(active.parent),
      Home: go(rows[0]),
      End: go(rows.at(-1)),
      Enter: use,
      " ": use,
      Escape: () => this.app.adding.cancel() || this.filter.focus(),
      ContextMenu: () => this.offer(active),
      F10: event.shiftKey && (() => this.offer(active)),
    };
    const act = keys[event.key];
    if (/^[\p{L}\d]$/u.test(event.key)) {
      event.stopPropagation();
      this.filter.focus(); // which then gets the letter
    }
    if (!act) return;
    event.preventDefault();
    act();
  }
}
