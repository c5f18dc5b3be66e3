// Fields and forms, and the service's objections beside the fields that they concern.

import { fill, h, newId } from "../dom.js";
import { toField } from "../format.js";
import { plainly } from "../reasons.js";
import { go } from "../routes.js";
import { failure } from "./common.js";

export const input = (attributes) => h("input", { autocomplete: "off", spellcheck: "false", ...attributes });
export const hidden = (name, value) => h("input", { type: "hidden", name, value });
export const valuesOf = (form, submitter) => Object.fromEntries(new FormData(form, submitter));

/** Gives controls a place for a problem. `name` is what the service calls them. */
export function slot(name, ...content) {
  return h("div.field", { "data-field": name }, content, h("p.problem", { id: newId(), role: "alert" }));
}

export function field(label, attributes) {
  return slot(attributes.name, h("label", h("span", label), input(attributes)));
}

/** It shows the viewer's wall clock, and submits the moment, so an address means the same in every zone. */
export function timeField(label, name, value) {
  const moment = hidden(name, value);
  const oninput = ({ target }) => (moment.value = target.value && new Date(target.value).toISOString());
  const clock = { type: "datetime-local", step: "1", value: value && toField(value), max: "9999-12-30T00:00", oninput };
  return slot(name, h("label", h("span", label), input(clock)), moment);
}

/** A time field, with buttons that set it back by `[label, seconds]` and submit its form. 0 empties it. */
export function timeShortcuts(label, name, value, shortcuts) {
  const control = timeField(label, name, value);
  const clock = control.querySelector("input");
  const shortcut = ([label, seconds]) => {
    const onclick = () => {
      clock.value = seconds ? toField(Date.now() - seconds * 1000) : "";
      clock.dispatchEvent(new Event("input"));
      if (clock.form.checkValidity()) clock.form.requestSubmit();
    };
    return h("button", { type: "button", onclick }, label);
  };
  return [control, h("div.shortcuts", { role: "group", "aria-label": "Set the time" }, shortcuts.map(shortcut))];
}

export function checkbox(label, attributes) {
  return h("label.check", h("input", { type: "checkbox", ...attributes }), label);
}

/** A form whose fields become the address of a page, so that Back and bookmarks work. */
export function pageForm(page, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    go(page, valuesOf(event.target, event.submitter));
  };
  return h("form.card", { onsubmit }, content);
}

/** A form that does something, and shows under itself what `work` returns. */
export function taskForm(work, ...content) {
  const outcome = outcomePlace();
  const onclick = (event) => isRepeat(event) && event.target.matches("button") && event.preventDefault();
  const onsubmit = (event) => {
    event.preventDefault();
    clearProblems(form);
    run(form.querySelector("button:not([type])"), outcome, () => work(valuesOf(form)), besideFields(form));
  };
  const form = h("form.stack", { onsubmit, onclick }, content, outcome);
  return form;
}

export const outcomePlace = () => h("div.outcome", { role: "status" });

/** A button that shows, in `outcome`, what its work returns. */
export function action(label, outcome, work, attributes = {}) {
  const onclick = (event) => isRepeat(event) || run(event.currentTarget, outcome, work, failure);
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** The second half of a double click, which may come when the work of the first is done. */
const isRepeat = ({ detail }) => detail > 1;

async function run(button, outcome, work, onError) {
  // Not `disabled`, which would take the keyboard's focus away.
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  fill(outcome, await work().catch(onError));
  button.ariaDisabled = null;
}

/** Handles an error that reads `field: cause`, or `field.part: cause`. It returns what no field can show. */
export function besideFields(form) {
  return (error) => {
    const [, name, part, cause] = error.message.match(/^(\w+)(?:[.[](.*?)\]?)?: (.*)/s) ?? [];
    const place = name && form.querySelector(`[data-field=${name}]`);
    if (!place) return failure(error);
    const problem = fill(place.lastElementChild, /^\D/.test(part ?? "") && `${part}: `, plainly(cause));
    const control = place.querySelector("input:not([type=hidden]), select, summary");
    control?.setAttribute("aria-describedby", problem.id);
    control?.setAttribute("aria-invalid", "true");
    control?.focus();
    return null;
  };
}

function clearProblems(form) {
  for (const problem of form.querySelectorAll(".problem")) fill(problem);
  for (const control of form.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
}
