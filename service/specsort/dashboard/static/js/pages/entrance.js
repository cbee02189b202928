import { h, slot } from "../dom.js";
import { connection, outage } from "../polling.js";
import { signIn } from "../session.js";
import { field, form, input, submit } from "../ui/forms.js";
import { card, notice } from "../ui/layout.js";

const entrance = (...content) =>
  h("main.entrance", h("div.brand", h("img", { src: "static/logo.svg", alt: "" }), "specsort"), content);

/** With the reason, such as a full disk, once the service has given one. */
export function waitingPage(signal) {
  const reason = slot((message) => message && notice("warn", message));
  connection.addEventListener("change", () => reason.show(outage()?.message), { signal });
  return entrance(h("p.waiting", "Waiting for the service to answer…"), reason);
}

export function signInPage(onSignedIn, complaint) {
  const task = async ({ key }) => {
    await signIn(key);
    onSignedIn();
  };
  const key = input("key", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    pattern: "[ -~]+",
    title: "A key has only unaccented letters, digits and signs.",
  });
  const hint = ["Make one on the server: ", h("code", "specsort keys create NAME --role operator")];
  return entrance(
    card(
      null,
      h("h1", "Sign in"),
      complaint && notice("warn", complaint),
      form(task, field("Key", key, hint), submit("Sign in")),
    ),
  );
}
