import { Canvas } from "./canvas/canvas";
import { type Box, centre } from "./canvas/geometry";
import { Gestures } from "./canvas/gestures";
import { Moving } from "./canvas/moving";
import { type Actions, actions } from "./commands/actions";
import { Adding } from "./commands/adding";
import { Clipboard } from "./commands/clipboard";
import { Editing } from "./commands/editing";
import { listenToKeys } from "./commands/keys";
import { Menus } from "./commands/menus";
import { TypeAhead } from "./commands/typeahead";
import { fill, h } from "./dom";
import { Inspector } from "./inspector/inspector";
import type { Popover } from "./overlays/popover";
import { Toast } from "./overlays/toast";
import { grip } from "./panels/dock";
import { help } from "./panels/help";
import { history } from "./panels/history";
import { Importing } from "./panels/importing";
import { StepList } from "./panels/list";
import { notices } from "./panels/notices";
import { Palette } from "./panels/palette";
import { Results } from "./panels/results";
import { toolbar } from "./panels/toolbar";
import { tools, welcome } from "./panels/tools";
import { runBar } from "./runs/bar";
import { Running } from "./runs/running";
import type { Key } from "./selection";
import type { Store } from "./store";
import type { Viewport } from "./types";

/** One view of a flow: its parts, and where they stand. */
export class App {
  readonly canvas: Canvas;
  readonly gestures: Gestures;
  readonly moving: Moving;
  readonly editing = new Editing(this);
  readonly adding = new Adding(this);
  readonly running = new Running(this);
  readonly menus = new Menus(this);
  readonly clipboard: Clipboard;
  readonly actions: Actions;
  readonly list: StepList;
  readonly palette: Palette;
  readonly results: Results;
  readonly inspector: Inspector;
  readonly history: Popover;
  readonly help: Popover;
  readonly toast: Toast;
  readonly importing: Importing;
  readonly typeAhead: TypeAhead;

  constructor(
    readonly root: HTMLElement,
    readonly store: Store,
    viewport: Viewport | null,
    readonly signal: AbortSignal,
  ) {
    this.typeAhead = new TypeAhead(root);
    this.canvas = new Canvas(store, viewport, signal);
    this.gestures = new Gestures(this);
    this.moving = new Moving(store, this.canvas, signal);
    this.clipboard = new Clipboard(this);
    this.actions = actions(this);
    this.list = new StepList(this);
    this.palette = new Palette(this);
    this.results = new Results(this);
    this.inspector = new Inspector(this);
    this.history = history(this);
    this.help = help(this);
    this.toast = new Toast(store);
    this.importing = new Importing(this);

    const flow = h(
      "div",
      { class: "cf-flow" },
      this.canvas.element,
      this.list.element,
      welcome(this),
      this.toast.element,
    );
    // The tools are shown above the flow, but Tab goes from the palette straight to the canvas.
    const middle = h("div", { class: "cf-middle" }, flow, tools(this), this.results.dock.element);
    const body = h("div", { class: "cf-body" }, this.palette.dock.element, middle, this.inspector.dock.element);
    fill(root, toolbar(this), notices(store), runBar(this), body, grip(root));
    listenToKeys(this);
    root.addEventListener("fullscreenchange", () => store.changed());
  }

  /** Give the keys to the flow, as it is shown. */
  focus(): void {
    (this.list.isOpen ? this.list.element : this.canvas.stage).focus({ preventScroll: true });
  }

  /** Where in the window a thing is, once it has been brought into view; without one, the middle of the canvas. */
  placeOf(key: Key | undefined = [...this.store.selection][0]): Box {
    const { camera, scene } = this.canvas;
    const [row, item] = [key && this.list.placeOf(key), key && scene.shown(key)];
    if (item && !row) camera.reveal(item.grip);
    const middle = { ...centre(camera.view), w: 0, h: 0 };
    return row ?? camera.onScreen(item ? item.grip : middle);
  }
}
