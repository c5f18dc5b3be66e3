// Choosing several names from a list that may be long.

import { fill, h } from "../dom.js";
import { checkbox, hidden, input, slot } from "./forms.js";

const FINDER_FROM = 10;

/**
 * `options` fetches the names when the list is first opened, and `pack` makes the field's value of those that are chosen.
 * A chosen name is listed even if it is no option, so that it can be given up.
 */
export function picker({ label, name, chosen = [], options, pack, none }) {
  const picked = new Set(chosen);
  const [value, shown, list] = [hidden(name), h("span"), h("div.choices", h("p.muted", "Loading"))];

  function update() {
    value.value = picked.size ? pack([...picked]) : "";
    fill(shown, picked.size > 3 ? `${picked.size} chosen` : [...picked].join(", ") || none);
  }

  function choice(option) {
    const onchange = ({ target }) => {
      picked[target.checked ? "add" : "delete"](option);
      update();
    };
    return checkbox(option, { checked: picked.has(option), onchange });
  }

  function offer(names) {
    const boxes = [...new Set([...picked, ...names])].map(choice);
    const oninput = ({ target }) => {
      for (const box of boxes) box.hidden = !box.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
    };
    const finder =
      boxes.length >= FINDER_FROM && input({ "aria-label": "Narrow the list", placeholder: "Find", oninput });
    fill(list, finder, boxes.length ? boxes : h("p.muted", "There are none."));
  }

  function onkeydown({ key }) {
    if (key !== "Escape") return;
    details.open = false;
    summary.focus();
  }

  const onfocusout = ({ relatedTarget }) => details.contains(relatedTarget) || (details.open = false);
  const summary = h("summary", h("span.unseen", `${label}: `), shown);
  const details = h("details.picker", { onkeydown, onfocusout }, summary, list);
  // A click on a name passes the focus through the list, which must not count as leaving.
  list.tabIndex = -1;
  const load = () => options().then(offer, (error) => fill(list, h("p.problem", error.message)));
  details.addEventListener("toggle", load, { once: true });
  update();
  return slot(name, h("span", { "aria-hidden": "true" }, label), details, value);
}
