// What the user can ask for. Keys, buttons, menus and the list of keys are all made from this.

import type { App } from "../app";
import { around, grown, HEADER } from "../canvas/geometry";
import { ICONS } from "../icons";
import { onRuns } from "../runs/actions";
import type { Card } from "../types";

export interface Action {
  name: string;
  /** The first is the one that is shown. */
  keys?: string[];
  icon?: string;
  /** Where its keys work besides on the flow: in every panel, or even while typing. `stage` is on the flow alone. */
  reach?: "stage" | "panels" | "typing";
  can?(): boolean;
  /** Whether it is switched on, for one that is a switch. */
  on?(): boolean;
  run(): unknown;
}

export type Actions = ReturnType<typeof actions>;

export function actions(app: App) {
  return { ...onSteps(app), ...onSelection(app), ...onRuns(app), ...onCanvas(app), ...onPanels(app) };
}

function onSteps(app: App) {
  const { store, adding, editing } = app;
  const onCard = (run: (card: Card) => unknown, edits = true) => ({
    can: () => Boolean(store.card) && (store.editable || !edits),
    run: () => store.card && run(store.card),
  });
  return {
    add: {
      name: "Add a step",
      keys: ["A"],
      icon: ICONS.plus,
      can: () => store.editable,
      run: () => adding.ask({ after: store.card?.id }),
    },
    insert: {
      name: "Insert a step before",
      keys: ["I"],
      ...onCard(({ id, sources }) => adding.ask({ after: sources[0], before: id })),
    },
    connect: { name: "Connect to…", keys: ["C"], ...onCard((card) => adding.connect(card)) },
    configure: {
      name: "Configure",
      keys: ["Enter"],
      reach: "stage",
      icon: ICONS.sliders,
      run: () => app.inspector.open("settings"),
    },
    details: { name: "Details", ...onCard(() => app.inspector.open("details"), false) },
    inputs: { name: "Inputs", ...onCard(() => app.inspector.open("inputs"), false) },
    outputs: { name: "Outputs", ...onCard(() => app.inspector.open("outputs"), false) },
    convert: { name: "Convert type…", icon: ICONS.swap, ...onCard((card) => editing.convert(card)) },
    preview: {
      name: "Preview",
      keys: ["Ctrl+Enter"],
      reach: "typing",
      icon: ICONS.play,
      run: () => app.results.show(store.card?.id),
    },
  } satisfies Record<string, Action>;
}

function onSelection(app: App) {
  const { store, editing, canvas, clipboard } = app;
  const some = () => store.editable && store.selection.size > 0;
  const steps = () => store.editable && editing.switchable.length > 0;
  const travel = (steps: number) => () => store.command("travel", { steps });
  return {
    undo: {
      name: "Undo",
      keys: ["Ctrl+Z"],
      reach: "panels",
      icon: ICONS.undo,
      can: () => store.editable && store.status.undo !== null,
      run: travel(-1),
    },
    redo: {
      name: "Redo",
      keys: ["Ctrl+Shift+Z", "Ctrl+Y"],
      reach: "panels",
      icon: ICONS.redo,
      can: () => store.editable && store.status.redo !== null,
      run: travel(1),
    },
    rename: {
      name: "Rename",
      keys: ["F2"],
      can: () => store.editable && Boolean(store.only),
      run: () => store.only && editing.rename(store.only),
    },
    switch: {
      name: "Disable or enable",
      keys: ["E"],
      icon: ICONS.off,
      can: steps,
      run: () => store.command("switch", { ids: store.ids, disabled: !editing.isDisabled }),
    },
    duplicate: { name: "Duplicate", keys: ["Ctrl+D"], icon: ICONS.copy, can: some, run: () => editing.duplicate() },
    copy: { name: "Copy", keys: ["Ctrl+C"], can: () => store.selection.size > 0, run: () => clipboard.copy() },
    cut: { name: "Cut", keys: ["Ctrl+X"], can: some, run: () => clipboard.copy(true) },
    remove: {
      name: "Delete",
      keys: ["Delete", "Backspace"],
      icon: ICONS.bin,
      can: () => some() || (store.editable && canvas.selectedWires.length > 0),
      run: () => editing.remove(true),
    },
    tearOut: {
      name: "Delete and leave a gap",
      keys: ["Shift+Delete", "Shift+Backspace"],
      can: steps,
      run: () => editing.remove(false),
    },
    all: {
      name: "Select all",
      keys: ["Ctrl+A"],
      run: () => store.select(app.list.isOpen ? store.keys() : canvas.scene.items.keys()),
    },
    group: {
      name: "Group in a container",
      keys: ["Ctrl+G"],
      icon: ICONS.container,
      can: steps,
      run: () => editing.group(),
    },
    ungroup: {
      name: "Ungroup",
      keys: ["Ctrl+Shift+G"],
      can: () => store.editable && store.ids.containers.length > 0,
      run: () => editing.ungroup(),
    },
    note: {
      name: "Add a note",
      keys: ["N"],
      icon: ICONS.note,
      can: () => store.editable,
      run: () => editing.addNote(),
    },
    highlight: {
      name: "Add a highlight",
      keys: ["Shift+N"],
      icon: ICONS.highlight,
      can: () => store.editable && (store.selection.size > 0 || !app.list.isOpen),
      on: () => canvas.tool === "highlight",
      run() {
        const boxes = [...store.selection].flatMap((key) => canvas.scene.shown(key)?.box ?? []);
        const { x, y, w, h } = grown(around(boxes), 14);
        if (boxes.length) editing.annotate("highlight", { x, y: y - HEADER + 8, w, h: h + HEADER - 8 });
        else canvas.setTool(canvas.tool === "highlight" ? "select" : "highlight");
      },
    },
    menu: { name: "Open the menu", keys: ["Shift+F10", "ContextMenu"], reach: "stage", run: () => app.menus.open() },
  } satisfies Record<string, Action>;
}

function onCanvas(app: App) {
  const [{ store, canvas }, { camera }] = [app, app.canvas];
  const can = () => !app.list.isOpen;
  return {
    find: { name: "Find", keys: ["Ctrl+F", "/"], reach: "panels", icon: ICONS.search, run: () => app.adding.find() },
    tidy: {
      name: "Tidy all",
      keys: ["T"],
      icon: ICONS.tidy,
      can: () => store.editable,
      run: () => app.editing.tidy("all", "Tidy all"),
    },
    count: {
      name: "Count every step's rows, or stop",
      keys: ["#"],
      icon: ICONS.sigma,
      can: () => Boolean(store.status.connection) && store.health === "well",
      on: () => store.status.counting !== null,
      run: () => store.command(store.status.counting ? "stop_counting" : "count"),
    },
    pan: {
      name: "Pan tool",
      keys: ["H"],
      icon: ICONS.hand,
      can,
      on: () => canvas.tool === "pan",
      run: () => canvas.setTool(canvas.tool === "pan" ? "select" : "pan"),
    },
    snap: {
      name: "Snap to grid",
      keys: ["G"],
      icon: ICONS.grid,
      can,
      on: () => canvas.snap,
      run: () => canvas.toggleSnap(),
    },
    zoomIn: { name: "Zoom in", keys: ["+", "="], icon: ICONS.plus, can, run: () => camera.zoomBy(1.25) },
    zoomOut: { name: "Zoom out", keys: ["-"], icon: ICONS.minus, can, run: () => camera.zoomBy(0.8) },
    actualSize: { name: "Zoom to 100%", keys: ["0"], can, run: () => canvas.actualSize() },
    fit: { name: "Fit", keys: ["F"], icon: ICONS.fit, can, run: () => camera.fit() },
    minimap: {
      name: "Minimap",
      keys: ["M"],
      icon: ICONS.map,
      can,
      on: () => canvas.hasMinimap,
      run: () => canvas.toggleMinimap(),
    },
  } satisfies Record<string, Action>;
}

function onPanels(app: App) {
  const { store, root } = app;
  const isFull = () => document.fullscreenElement === root;
  const refused = () => store.refuse("The browser does not let this page go full screen.");
  return {
    list: {
      name: "List view",
      keys: ["L"],
      reach: "panels",
      icon: ICONS.list,
      on: () => app.list.isOpen,
      run: () => app.list.toggle(),
    },
    palette: { name: "Palette", keys: ["["], reach: "panels", run: () => app.palette.dock.toggle() },
    inspector: { name: "Inspector", keys: ["]"], reach: "panels", run: () => app.inspector.dock.toggle() },
    results: { name: "Result drawer", keys: ["\\"], reach: "panels", run: () => app.results.dock.toggle() },
    history: { name: "History", keys: ["Shift+H"], reach: "panels", run: () => app.history.toggle() },
    lock: {
      name: "Lock",
      keys: ["Shift+L"],
      icon: ICONS.unlocked,
      can: () => store.health !== "gone",
      on: () => store.status.locked,
      run: () => store.command("lock", { locked: !store.status.locked }),
    },
    fullScreen: {
      name: "Full screen",
      keys: ["Shift+F"],
      reach: "panels",
      icon: ICONS.fullScreen,
      on: isFull,
      run: () => (isFull() ? document.exitFullscreen() : root.requestFullscreen().catch(refused)),
    },
    help: { name: "Keys", keys: ["?"], reach: "panels", run: () => app.help.toggle() },
  } satisfies Record<string, Action>;
}
