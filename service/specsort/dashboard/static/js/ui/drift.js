// Whether instruments' results have moved.

import { get, withQuery } from "../api.js";
import { fitChart, unknownChart } from "../charts/drift.js";
import { h, slot } from "../dom.js";
import { to } from "../links.js";
import { every } from "../polling.js";
import { may } from "../session.js";
import { linkButton } from "./forms.js";
import { card, notice, tabs, time } from "./layout.js";
import { state } from "./marks.js";
import { warnings } from "./warnings.js";

const POLL_MS = 10_000;
const SPANS = [
  ["Day", "1"],
  ["Week", "7"],
  ["90 days", undefined],
  ["All", "36500"],
];
const STATES = {
  learning: ["info", "Too early to say", "history"],
  steady: ["good", "Steady"],
  moved: ["warn", "Moved"],
  unsuited: ["warn", "Does not fit"],
};

const needsAttention = ({ status }) => ["moved", "unsuited"].includes(status);

/** For pages that show every instrument. */
export const driftNotices = (signal) =>
  warnings(signal, POLL_MS, "Open drift", async () =>
    (await get("/drift")).instruments
      .filter(needsAttention)
      .map(({ instrument, message }) => [instrument, message, to.instrument(instrument)]),
  );

function advice(id, status, message, since) {
  const remote = id.includes("/");
  const text = [
    message,
    status === "moved" && since && [" It began around ", time(since), "."],
    " Run a check on a known sample. If the instrument is sound and the samples are genuine, ",
    may("manager") ? "standardise it" : "have a manager standardise it",
    remote ? " on its box." : ".",
  ];
  return notice("warn", text, !remote && may("manager") && linkButton("Standardise", to.standards(id)));
}

/** One instrument's `alert` and `card`, kept up to date, and whether it is `urgent` now. */
export async function driftPanel(signal, id, { days }) {
  const alert = slot((shown, ...facts) => shown && advice(id, ...facts));
  const mark = slot((status) => state(...STATES[status]));
  const spans = SPANS.map(([text, span]) => [
    text,
    withQuery(to.instrument(id), { days: span }),
    span === days,
  ]);
  const body = slot((drift) => [
    !needsAttention(drift) && h("p.muted", drift.message),
    drift.periods.length > 0 && [tabs("Span", spans), unknownChart(drift), fitChart(drift)],
  ]);
  let drift;
  await every(signal, POLL_MS, async () => {
    drift = await get("/drift/chart", { instrument: id, days });
    alert.show(needsAttention(drift), drift.status, drift.message, drift.since);
    mark.show(drift.status);
    body.show(drift);
  });
  return { alert, card: card(["Drift", mark], body), urgent: needsAttention(drift) };
}
