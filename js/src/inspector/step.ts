import type { App } from "../app";
import { h, redraw, typeIcon } from "../dom";
import { NEW_OFFERS } from "../forms/combo";
import { Form, problemLine, type Send } from "../forms/form";
import { Tabs } from "../panels/tabs";
import type { Card, Shape } from "../types";
import { details } from "./details";
import { findings } from "./findings";
import { handling, verdict } from "./handling";
import { contextOf, field, type Page } from "./page";
import { inputLines, tables } from "./wiring";

export function stepPage(app: App, first: Card): Page {
  const [{ store }, node] = [app, first.id];
  const type = store.typeOf(first);
  let [shapes, asked] = [[] as Shape[], ""];
  const context = contextOf(app, node, () => shapes);
  const send: Send = (name, value, merge) => store.edit("set", { node, field: name, value, merge });
  const formOf = (fields = type.fields) => new Form(fields, context, send);
  const [name, settings, memo] = [
    formOf([field("label", "Label")]),
    formOf(),
    formOf([field("description", "Description", "lines")]),
  ];
  name.element.classList.add("cf-title");
  name.element.querySelector("input")?.setAttribute("placeholder", node);

  const [inputs, general] = [
    h("fieldset", { class: "cf-field", "data-field": "sources", disabled: context.locked }),
    h("div", { class: "cf-problems" }),
  ];
  const [more, data] = [details(app, node), h("div", { class: "cf-scroll", role: "tabpanel" })];
  const found = h("div", { class: "cf-problems", role: "status", "aria-label": "Findings" });
  const [ran, runs] = [
    h("div", { class: "cf-problems", role: "status", "aria-label": "In the run" }),
    h("div", { class: "cf-scroll", role: "tabpanel" }),
  ];
  let handled: ReturnType<typeof handling> | undefined;
  const panels = {
    Settings: h(
      "div",
      { class: "cf-scroll", role: "tabpanel", "data-section": "settings" },
      inputs,
      general,
      found,
      settings.element,
    ),
    Details: h("div", { class: "cf-scroll", role: "tabpanel", "data-section": "details" }, memo.element, more.element),
    "In and out": data,
    Run: runs,
  };
  const tabs = new Tabs(["Settings", "Details", "In and out", "Run"] as const, update);

  async function readShapes(card: Card): Promise<void> {
    const now = JSON.stringify([store.status.checks, card.sources]);
    if (now === asked) return;
    asked = now;
    shapes = await store.kernel.request<Shape[]>("columns", { node }).catch(() => shapes);
    for (const listener of [document.activeElement, ...settings.element.querySelectorAll(".cf-offers")])
      listener?.dispatchEvent(new Event(NEW_OFFERS));
    update();
  }

  function update(): void {
    const { card } = store;
    if (card?.id !== node) return;
    readShapes(card);
    name.update({ label: card.label });
    memo.update({ description: card.description });
    const rest = settings.update(card.values, card.problems);
    redraw(general, rest, () => rest.map(problemLine));
    findings(found, app, card);
    inputLines(inputs, app, card);
    for (const [tab, panel] of Object.entries(panels)) panel.hidden = tab !== tabs.current;
    if (tabs.current === "Details") more.update(card);
    if (tabs.current === "In and out") tables(data, app, card, shapes);
    if (tabs.current === "Run" && !handled) {
      handled = handling(app, node);
      runs.append(...handled.parts);
    }
    if (tabs.current === "Run") handled?.update(card);
    verdict(ran, app, card);
    if (ran.parentElement !== panels[tabs.current] && tabs.current !== "In and out") panels[tabs.current].prepend(ran);
  }

  const kind = h(
    "small",
    { title: type.about },
    `${type.title} · `,
    h("code", { title: "The name by which SQL reads this step" }, node),
  );
  return {
    heading: [typeIcon(type), h("div", { class: "cf-grow cf-titles" }, name.element, kind)],
    parts: [tabs.element, ...Object.values(panels)],
    forms: [name, settings, memo],
    update,
    turnTo: (section) =>
      tabs.turnTo(section === "settings" ? "Settings" : section === "details" ? "Details" : "In and out"),
  };
}
