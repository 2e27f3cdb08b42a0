// The inspector's pages for all but a step.

import type { App } from "../app";
import type { Action } from "../commands/actions";
import { button, count, h, redraw, typeIcon } from "../dom";
import { Form } from "../forms/form";
import { under } from "../overlays/float";
import { menu } from "../overlays/menu";
import type { Annotation, Container, Field } from "../types";
import { execution } from "./execution";
import { contextOf, field, type Page } from "./page";
import { variables } from "./variables";

function heading(text: string): HTMLElement {
  return h("b", { class: "cf-grow" }, text);
}

function offer(action: Action, name = action.name): HTMLElement {
  return Object.assign(button(name, action.run, action.icon), { disabled: action.can?.() === false });
}

function formOf(app: App, command: string, id: string, fields: Field[]): Form {
  return new Form(fields, contextOf(app, `${command} ${id}`), (name, value, merge) =>
    app.store.edit(command, { id, changes: { [name]: value }, merge }),
  );
}

export function flowPage(app: App): Page {
  const { store } = app;
  const fields = [
    field("name", "Name"),
    field("description", "Description", "lines"),
    field("timezone", "Time zone", "zone", "Every query of the flow runs in it."),
  ];
  const form = new Form(fields, contextOf(app), (name, value, merge) =>
    store.edit("set_flow", { field: name, value, merge }),
  );
  const declared = variables(app);
  const hint = h("p", { class: "cf-empty" }, "Select a step to set it up.");
  return {
    heading: [heading("Flow")],
    parts: [h("div", { class: "cf-scroll" }, form.element, declared.element, hint)],
    forms: [form],
    update() {
      const { name, description, timezone } = store.status;
      form.update({ name, description, timezone });
      declared.update();
      hint.hidden = !store.cards.size;
    },
  };
}

export function containerPage(app: App, { id }: Container): Page {
  const { store, actions, editing, canvas } = app;
  const form = formOf(app, "set_container", id, [field("label", "Name")]);
  const [buttons, members] = [h("div", { class: "cf-buttons" }), h("div", { class: "cf-steps" })];
  const run = execution(app, id);
  return {
    heading: [typeIcon(store.describe(`c:${id}`).look), heading("Container")],
    parts: [h("div", { class: "cf-scroll" }, form.element, buttons, run.element, members)],
    forms: [form],
    update() {
      const container = store.container as Container;
      const steps = store.membersOf(id).map((card) => ({ id: card.id, ...store.describe(`n:${card.id}`) }));
      const fold = {
        name: container.collapsed ? "Expand" : "Collapse",
        can: () => store.editable,
        run: () => editing.fold(container),
      };
      form.update({ label: container.label });
      run.update(container);
      redraw(buttons, container, () => [
        offer(fold),
        offer(actions.switch, container.disabled ? "Enable" : "Disable"),
        offer(actions.ungroup),
      ]);
      redraw(members, steps, () => [
        h("span", { class: "cf-label" }, count(steps.length, "step")),
        ...steps.map((step) =>
          h(
            "button",
            { type: "button", class: "cf-item", onclick: () => canvas.show([`n:${step.id}`]) },
            typeIcon(step.look),
            h("span", {}, step.name),
          ),
        ),
      ]);
    },
  };
}

export function annotationPage(app: App, { id, kind }: Annotation): Page {
  const { store } = app;
  const form = formOf(app, "set_annotation", id, [
    kind === "note" ? field("text", "Text", "lines") : field("text", "Label"),
  ]);
  const { look, detail } = store.describe(`a:${id}`);
  return {
    heading: [typeIcon(look), heading(detail)],
    parts: [
      h(
        "div",
        { class: "cf-scroll" },
        form.element,
        h("small", {}, "It explains the flow, and has no effect on its rows."),
      ),
    ],
    forms: [form],
    update: () => form.update({ text: store.annotation?.text ?? "" }),
  };
}

export function manyPage(app: App): Page {
  const { store, actions: a, editing, menus, root } = app;
  const [title, buttons] = [heading(""), h("div", { class: "cf-buttons" })];
  const tidy = offer({ ...a.tidy, run: () => menu(root, "Tidy", menus.tidy(), under(tidy)) }, "Tidy and align");
  return {
    heading: [title],
    parts: [h("div", { class: "cf-scroll" }, buttons, h("small", {}, "Select one step alone to set it up."))],
    forms: [],
    update() {
      title.textContent = `${count(store.selection.size, "item")} selected`;
      redraw(buttons, [editing.isDisabled, editing.switchable.length > 0], () => [
        tidy,
        offer(a.group),
        offer(a.duplicate),
        offer(a.switch, editing.isDisabled ? "Enable" : "Disable"),
        offer(a.remove),
      ]);
    },
  };
}
