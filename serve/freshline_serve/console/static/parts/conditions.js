// Building filters from a field, an operator and a value.

import { fill, h, newId } from "../dom.js";
import { isDay, operatorsOf, packConditions, takesValue } from "../filters.js";
import { fieldLabel } from "../format.js";
import { hidden, input, slot } from "./forms.js";

/** `fields` and `suggest` are asked when a list is needed, for the field names and for one field's values. */
export function conditionsEditor(conditions, fields, suggest) {
  const [packed, list] = [hidden("where", packConditions(conditions)), h("div.conditions")];
  const rows = new Map();
  const update = () => (packed.value = packConditions([...rows.values()].map((read) => read())));

  function add([name, operator, value]) {
    const choices = h("datalist", { id: newId() });
    const fieldBox = h(
      "select",
      { "aria-label": "Field", onchange: () => adapt("", "") },
      option(name, fieldLabel(name)),
    );
    const operatorBox = h("select", { "aria-label": "Operator", onchange: showValue });
    const valueBox = input({ "aria-label": "Value", list: choices.id, required: true, onfocus: offerValues });
    const remove = h("button.quiet", { type: "button", "aria-label": "Remove this filter", onclick: drop }, "✕");
    const row = h(
      "div.condition",
      { role: "group", "aria-label": "Filter" },
      fieldBox,
      operatorBox,
      valueBox,
      choices,
      remove,
    );

    function adapt(operator, value) {
      const operators = Object.entries(operatorsOf(fieldBox.value));
      fill(
        operatorBox,
        operators.map(([key, words]) => option(key, words, key === operator)),
      );
      fill(choices);
      Object.assign(valueBox, { type: isDay(fieldBox.value) ? "date" : "text", value });
      showValue();
    }

    function showValue() {
      valueBox.hidden = valueBox.disabled = !takesValue(operatorBox.value);
    }

    async function offerValues() {
      const asked = fieldBox.value;
      if (choices.children.length || isDay(asked)) return;
      const values = await suggest(asked).catch(() => []);
      if (asked === fieldBox.value)
        fill(
          choices,
          values.map((each) => option(String(each))),
        );
    }

    function drop() {
      rows.delete(row);
      row.remove();
      update();
      more.focus();
    }

    const offerFields = (names) =>
      fill(
        fieldBox,
        [...new Set([...names, name])].map((each) => option(each, fieldLabel(each), each === name)),
      );
    fields().then(offerFields);
    adapt(operator, value);
    rows.set(row, () => [fieldBox.value, operatorBox.value, valueBox.disabled ? "" : valueBox.value.trim()]);
    list.append(row);
    return fieldBox;
  }

  async function onclick() {
    add([(await fields())[0], "is", ""]).focus();
    update();
  }

  const more = h("button.slight", { type: "button", onclick }, "Add a filter");
  conditions.forEach(add);
  for (const event of ["input", "change"]) list.addEventListener(event, update);
  return slot("filters", list, h("div", more), packed);
}

const option = (value, text, selected) => h("option", { value, selected }, text);
