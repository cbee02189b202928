import { get, Problem, path, post, postOnce, send } from "../api.js";
import { controlChart, valueChart } from "../charts/control.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { every, refresher } from "../polling.js";
import { may } from "../session.js";
import { rounded, withUnit } from "../ui/amounts.js";
import { ask, button, field, form, input, linkButton, reasonField, select, submit } from "../ui/forms.js";
import { byName, manifestOf } from "../ui/instruments.js";
import { age, card, empty, facts, heading, table, tabs, time } from "../ui/layout.js";
import { amountFields, KNOWN } from "../ui/limits.js";
import { answer, badge, HOLD_CAUSES, look, simulated } from "../ui/marks.js";
import { announce } from "../ui/toasts.js";

const POLL_MS = 2000;

function standing(instrument, { hold, overdue, overdue_reason: why, last_check: last, drift }, release) {
  if (hold) {
    const next = hold.releasable
      ? "A check has passed since, so a manager can release them."
      : `Run a check${hold.unproven.length ? ` with known ${hold.unproven.join(" and ")}` : ""}; once it passes, a manager can release them.`;
    const panel = answer(
      { ...look("on_hold"), text: "Results on hold" },
      h("p", "Since ", time(hold.since), `, because ${HOLD_CAUSES[hold.cause]}. ${next}`),
    );
    panel.append(
      h(
        "div.row",
        linkButton("See the results", to.history({ instrument, since: hold.since })),
        hold.releasable && release && button("Release results", release, { kind: "primary" }),
      ),
    );
    return panel;
  }
  const panel = (tone, text, ...about) => answer({ tone, text, symbol: tone }, h("p", about));
  if (overdue)
    return panel(
      "warn",
      "Check overdue",
      why && `${why} `,
      "New results will be held until a check passes and a manager releases them.",
    );
  if (!last)
    return panel(
      "plain",
      "No check yet",
      "Nothing is held until a check fails or a scheduled one is overdue.",
    );
  if (drift) return panel("warn", "Drifting", drift);
  return last.passed
    ? panel("good", "In control", "The last check passed ", age(last.at), ".")
    : panel("bad", "Last check failed", "Run another check.");
}

const knownValues = ({ known, values }) =>
  Object.entries(known).map(([name, { value, tolerance, unit }]) => {
    const found = name in values ? withUnit(rounded(values[name], tolerance), unit) : "no value";
    return h("div", `${name} ${found} `, h("small", `(known: ${value})`));
  });

const columns = (points) => [
  [
    "Time",
    (check) => h("div.row", h("a", { href: to.sample(check.sample_id) }, time(check.at)), simulated(check)),
  ],
  ["Outcome", (check) => badge(check.passed ? "passed" : "failed")],
  points.some(({ claimed }) => claimed) && ["Known class", (check) => check.claimed],
  points.some((check) => knownValues(check).length) && ["Amounts", knownValues],
  ["Gate score", (check) => format.score(check.gate_score), "number"],
  ["By", (check) => check.by, "optional"],
];

function record(checks) {
  if (!checks.points.length) {
    return card(
      "Control chart",
      empty(
        "check",
        "No checks to chart",
        "Measure a sample of known class regularly. Its gate score shows drift before a check fails.",
      ),
    );
  }
  return [
    card("Control chart", controlChart(checks)),
    Object.entries(checks.quantities).map(([name, lines]) =>
      card(`Control chart of ${name}`, valueChart(name, lines, checks.points)),
    ),
    card("Latest checks", table(columns(checks.points), checks.points.slice(-10).reverse())),
  ];
}

function runCheck(route, manifest, instrument, last) {
  if (!manifest) return h("p.muted", "This instrument has no model to check.");
  const { classes, quantities = [] } = manifest;
  // A tolerance that was derived from another version's error must not carry over.
  const earlier = Object.entries(last?.known ?? {}).map(([name, given]) => [
    name,
    last.model === instrument.model && last.model_version === instrument.model_version
      ? given
      : { ...given, tolerance: null },
  ]);
  const known = amountFields(quantities, KNOWN, Object.fromEntries(earlier));
  const open = postOnce();
  const task = async ({ claimed, replicates }) =>
    go(
      to.sample(
        (await open(`${route}/checks`, { claimed, known: known.read(), replicates: Number(replicates) })).id,
      ),
    );
  const fields = [
    classes.length > 0 && field("Known class", select("claimed", classes, last?.claimed)),
    field("Replicates", input("replicates", { type: "number", min: 1, max: 20, value: 1, required: true })),
  ];
  return form(
    task,
    h("div.fields", fields),
    known.elements,
    quantities.length > 0 && h("small", "Leave a tolerance empty for three times the model's RMSECV."),
    submit("Run check", "check"),
  );
}

function schedule({ every_hours: hours, due_at: due, overdue }, change) {
  const fields = () => [
    field(
      "Hours between checks",
      input("hours", { type: "number", min: 0, step: "any", value: hours }),
      "Leave it empty for no schedule.",
    ),
    reasonField(false),
  ];
  const about = "Once a check is overdue, this instrument's new results are held.";
  return [
    facts(
      ["Interval", hours ? `Every ${hours} h` : "No schedule"],
      ["Next due", due ? time(due) : overdue && "Now"],
    ),
    change &&
      button("Change schedule", () =>
        ask({ title: "Schedule checks", about, fields: fields(), confirm: "Save" }, change),
      ),
  ];
}

export async function checksPage({ signal, query }) {
  const [{ instruments }, { boxes }] = await Promise.all([get("/instruments"), get("/boxes")]);
  const ids = [
    ...instruments.sort(byName).map(({ id }) => id),
    ...boxes.flatMap((box) => box.instruments.map(({ id }) => `${box.name}/${id}`)),
  ];
  if (!ids.length)
    return [
      heading("Checks"),
      card(
        null,
        empty("check", "No instruments to check", "Checks belong to an instrument, and none is set up."),
      ),
    ];
  const id = query.instrument ?? instruments.find(({ hold, overdue }) => hold || overdue)?.id ?? ids[0];
  // A box's instrument can be watched from the hub, but is checked on the box.
  const local = instruments.find((instrument) => instrument.id === id);
  const route = path`/instruments/${id}`;
  const managing = local && may("manager");

  const release = () =>
    ask(
      {
        title: `Release the results of ${id}`,
        about: "You vouch for everything that it measured while on hold.",
        fields: reasonField(),
        confirm: "Release",
      },
      async (given) => {
        await post(`${route}/release`, given);
        await refresh();
      },
    );
  const reschedule = async ({ hours, reason }) => {
    const every_hours = hours === "" ? null : Number(hours);
    if (every_hours === 0)
      throw new Problem(422, { detail: "Give more than 0 hours. To end the schedule, leave it empty." });
    await send("PUT", `${route}/check-schedule`, { every_hours, reason: reason || null });
    announce(every_hours ? `A check is due every ${every_hours} h.` : `${id} has no check schedule now.`);
    await refresh();
  };
  const manifest = local && (await manifestOf(local));
  const top = slot((checks) => standing(id, checks, managing && release));
  const charted = slot(record);
  const plan = slot((checks) => schedule(checks, managing && reschedule));
  const run = slot((open, last) =>
    open
      ? linkButton("Go to the open sample", to.sample(open), "sample")
      : runCheck(route, manifest, local, last),
  );
  const refresh = refresher(
    () => get("/checks", { instrument: id }),
    (checks) => {
      top.show(checks);
      charted.show(checks);
      plan.show(checks);
      run.show(checks.open_sample, checks.last_check);
    },
  );
  await every(signal, POLL_MS, refresh);
  return [
    heading("Checks", {
      actions: tabs(
        "Instrument",
        ids.map((other) => [other, to.checks(other), other === id]),
      ),
    }),
    top,
    h(
      "div.split.aside-first",
      h("div.page", charted),
      h("div.page", local && may("operator") && card("Check sample", run), card("Schedule", plan)),
    ),
  ];
}
