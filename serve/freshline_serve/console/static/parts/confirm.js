import { h, newId } from "../dom.js";

/** Asks before something that cannot be undone. The focus starts on Cancel. */
export function confirmed(question, consequence, verb) {
  const [title, text] = [h("h2", { id: newId() }, question), h("p", { id: newId() }, consequence)];
  const button = (selector, label, attributes) =>
    h(selector, { type: "button", onclick: () => dialog.close(label), ...attributes }, label);
  const dialog = h(
    "dialog.card",
    { role: "alertdialog", "aria-labelledby": title.id, "aria-describedby": text.id },
    title,
    text,
    h("div.links", button("button", "Cancel", { autofocus: true }), button("button.danger", verb)),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === verb);
    });
  });
}
