// Whether an instrument's next results will be held, said before anybody measures.

import { get } from "../api.js";
import { slot } from "../dom.js";
import { to } from "../links.js";
import { every } from "../polling.js";
import { linkButton } from "./forms.js";
import { notice } from "./layout.js";

const POLL_MS = 2000;

export function readiness({ id, hold, overdue }) {
  const text = hold
    ? `${id} is on hold, so its results are held until ${hold.releasable ? "" : "a check passes and "}a manager releases them.`
    : `A check of ${id} is overdue. Run it first, or the results will be held.`;
  return (hold || overdue) && notice("warn", text, linkButton("Open checks", to.checks(id)));
}

/** The notice for whichever instrument `chosen()` names, as `control` changes and as time passes. */
export function checkNotice(signal, control, chosen) {
  let known = [];
  const shown = slot((instrument) => instrument && readiness(instrument));
  const show = () => {
    const { id, hold, overdue } = known.find(({ id }) => id === chosen()) ?? {};
    shown.show(id && { id, hold, overdue });
  };
  control.addEventListener("change", show);
  every(signal, POLL_MS, async () => {
    known = (await get("/instruments")).instruments;
    show();
  }).catch(() => {}); // the page's own requests report an outage
  return shown;
}
