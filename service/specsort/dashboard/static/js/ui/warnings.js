import { h, slot } from "../dom.js";
import { every, patiently } from "../polling.js";
import { linkButton } from "./forms.js";
import { notice } from "./layout.js";

/** A notice for each `[subject, text, href]` that `load` gives. It fills itself in, so no page waits for it. */
export function warnings(signal, ms, linkText, load) {
  const notices = slot((found) =>
    found.map(([subject, text, href]) =>
      notice("warn", [h("strong", `${subject}: `), text], linkButton(linkText, href)),
    ),
  );
  const refresh = async () => notices.show(await load());
  // The page's own requests tell of an ended session.
  patiently(signal, () => every(signal, ms, refresh)).catch(() => {});
  return notices;
}
