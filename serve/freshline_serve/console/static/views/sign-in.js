import { identify, session } from "../api.js";
import { h } from "../dom.js";
import { notice } from "../parts/common.js";
import { input, slot, taskForm } from "../parts/forms.js";
import { plainly } from "../reasons.js";

/** `cause` is why the last session ended, if the user did not end it. */
export function signInView(cause) {
  // The field has no name, so not even a plain submission of the form could put the token in a URL.
  const entry = input({ type: "password", required: true, pattern: "[ -~]+", "data-focus": true });

  async function signIn() {
    const token = entry.value.trim();
    await identify(token).catch((error) => Promise.reject(new Error(`token: ${error.message}`)));
    session.begin(token);
  }

  return h(
    "div.card.sign-in",
    h("h1", "Sign in"),
    cause && h("div", { role: "alert" }, notice("warn", "You have been signed out", plainly(cause))),
    h("p.muted", "The first token is in ", h("code", "admin.token"), " in the service's data folder."),
    taskForm(signIn, slot("token", h("label", h("span", "Token"), entry)), h("button.primary", "Sign in")),
    h(
      "p.muted.small",
      "It is kept in this tab only. An admin makes others under Manage. One from your identity provider works too, if the service is set up for it.",
    ),
  );
}
