import { identify, session } from "../api.js";
import { fill, h } from "../dom.js";
import { field } from "../parts/common.js";

export function signInView() {
  const problem = h("p.problem", { role: "alert" });
  // The field has no name, so not even a plain submission of the form could put the token in a URL.
  const entry = field("Token", { type: "password", required: true, pattern: "[ -~]+", "data-focus": true });

  async function onsubmit(event) {
    event.preventDefault();
    const token = entry.control.value.trim();
    try {
      await identify(token);
      session.begin(token);
    } catch (error) {
      fill(problem, error.message);
    }
  }

  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h1", "Sign in"),
    h("p.muted", "The first token is in ", h("code", "admin.token"), " in the service's data folder."),
    entry,
    problem,
    h("button.primary", "Sign in"),
    h("p.muted.small", "It is kept in this tab only. Make others with ", h("code", "freshline token create"), "."),
  );
}
