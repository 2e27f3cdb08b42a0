import { clamp, h, track } from "../dom";
import { hasError, RUN_STATES, STATES } from "../facts";
import type { Camera } from "./camera";
import { centre, grown, type Point, square } from "./geometry";
import type { Look } from "./look";
import { penFor } from "./pen";
import { type Item, isBackdrop, type Scene } from "./scene";
import { hue, type Theme } from "./theme";

const WIDTH = 150;
const LAG_MS = 120;
/** These have their sign too, and not only their colour. */
const MARKED = ["running", "paused", "failed"];

/** The whole flow in small, with a frame around the part in view. */
export class Minimap {
  private readonly picture = h("canvas");
  private readonly frame = h("div", { class: "cf-minimap-view" });
  readonly element = h("div", { class: "cf-minimap", role: "img", "aria-label": "Minimap" }, this.picture, this.frame);
  private drawn: { scene: Scene; version: number; theme: Theme; scale: number; pan: Point } | undefined;
  /** While it runs, the picture is behind the flow. */
  private timer = 0;

  constructor(
    private readonly camera: Camera,
    private readonly repaint: () => void,
  ) {
    const go = ({ clientX, clientY }: PointerEvent) => {
      if (!this.drawn) return;
      const [{ left, top, width, height }, { scale, pan }] = [this.picture.getBoundingClientRect(), this.drawn];
      const [x, y] = [clamp(clientX - left, 0, width), clamp(clientY - top, 0, height)];
      camera.centreOn({ x: (x - pan.x) / scale, y: (y - pan.y) / scale });
    };
    this.element.onpointerdown = (event) => {
      go(event);
      track(this.element, event, go);
    };
  }

  paint(scene: Scene, look: Look): void {
    if (this.drawn?.theme !== look.theme) this.drawn = this.draw(scene, look);
    else if (this.drawn.scene !== scene || this.drawn.version !== look.store.progress.version) {
      // An edit is shown first: drawing the whole of a large flow takes half a frame.
      this.timer ||= setTimeout(() => {
        [this.timer, this.drawn] = [0, undefined];
        this.repaint();
      }, LAG_MS);
    }
    const [{ scale, pan }, { x, y, w, h }] = [this.drawn, this.camera.view];
    const sides = { left: x * scale + pan.x, top: y * scale + pan.y, width: w * scale, height: h * scale };
    for (const [side, length] of Object.entries(sides)) this.frame.style.setProperty(side, `${length}px`);
  }

  private draw(scene: Scene, { store, theme }: Look): NonNullable<Minimap["drawn"]> {
    const all = grown(scene.bounds, Math.max(40, scene.bounds.w / 30));
    const height = Math.round(clamp((WIDTH * all.h) / all.w, 44, 96));
    const scale = Math.min(WIDTH / all.w, height / all.h);
    const pan = { x: (WIDTH - all.w * scale) / 2 - all.x * scale, y: (height - all.h * scale) / 2 - all.y * scale };
    const pen = penFor(this.picture, WIDTH, height, scale, pan, devicePixelRatio);
    Object.assign(this.picture.style, { width: `${WIDTH}px`, height: `${height}px` });
    const lines = scene.wires.map(({ from, to }) => `M${from.x} ${from.y}L${to.x} ${to.y}`);
    pen.path(lines.join(""), { stroke: theme.edge, width: 0.8 / scale });
    const statusOf = (item: Item) =>
      (item.kind === "card"
        ? store.progress.of(item.card.id)
        : item.kind === "container"
          ? store.progress.groups.get(item.container.id)
          : undefined
      )?.status;
    for (const item of scene.items.values()) {
      const card = item.kind === "card" ? item.card : undefined;
      const own = card && !store.factsOf(card).disabled && (hue(card.colour) ?? store.typeOf(card).colour);
      const status = statusOf(item);
      const usual = store.progress.run ? theme.edge : own || theme.edge;
      const fill = status ? theme[STATES[RUN_STATES[status]].tone] : card && hasError(card) ? theme.error : usual;
      pen.rect(grown(item.box, 0.4 / scale), 0, {
        fill,
        alpha: isBackdrop(item) || item.kind === "annotation" || status === "waiting" ? 0.3 : 1,
      });
    }
    for (const item of store.progress.run ? scene.items.values() : []) {
      const status = statusOf(item);
      if (isBackdrop(item) || !status || !MARKED.includes(status)) continue;
      const [{ icon, tone }, disc] = [STATES[RUN_STATES[status]], square(centre(item.box), 5.5 / scale)];
      pen.rect(disc, disc.w / 2, { fill: theme.surface });
      pen.icon(icon, disc, disc.w, theme[tone]);
    }
    return { scene, version: store.progress.version, theme, scale, pan };
  }
}
