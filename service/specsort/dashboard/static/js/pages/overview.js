import { get } from "../api.js";
import { spectrumTrace } from "../charts/trace.js";
import { h, slot } from "../dom.js";
import { resultFeed } from "../feed.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { every } from "../polling.js";
import { may } from "../session.js";
import { amountLines } from "../ui/amounts.js";
import { driftNotices } from "../ui/drift.js";
import { linkButton } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { byName, isCamera, kindName, lastCheck, modelLink, referenceAge } from "../ui/instruments.js";
import { age, card, empty, facts, heading, notice, tabs, time } from "../ui/layout.js";
import { badge, HOLD_CAUSES, resultLook, simulated } from "../ui/marks.js";
import { resultName, resultTable } from "../ui/results.js";
import { spaceAlert, spaceCard } from "../ui/space.js";
import { warnings } from "../ui/warnings.js";

const POLL_MS = 1000;
const OUTPUTS_POLL_MS = 2000;
const SPACE_POLL_MS = 5000;
const ROWS = 15;

function latestResult(result, trace) {
  if (!result) return h("div.latest.plain", h("strong", format.NONE), h("small", "No result yet"), trace);
  const { tone, text, symbol } = resultLook(result);
  return h(
    `a.latest.${tone}`,
    { href: to.result(result.id) },
    h("strong", icon(symbol), h("span", text)),
    amountLines(result.quantities),
    h("small", h("span", resultName(result)), time(result.created_at)),
    trace,
  );
}

function instrumentCard(instrument, latest, trace) {
  const { id, unreadable } = instrument;
  const files =
    unreadable > 0 &&
    h("a.state.warn", { href: to.instrument(id) }, icon("warn"), format.count(unreadable, "file"));
  return h(
    "section.card.instrument",
    { "aria-label": id },
    h(
      "div",
      h("header", h("h2", h("a", { href: to.instrument(id) }, id)), badge(instrument.status)),
      h("div.row", h("small", kindName(instrument)), simulated(instrument)),
    ),
    latestResult(latest, trace.of(latest)),
    facts(
      ["Model", modelLink(instrument)],
      ["Reference", referenceAge(instrument)],
      ["Last check", h("a", { href: to.checks(id) }, lastCheck(instrument))],
      ["Unreadable", files || h("span.muted", "None")],
    ),
  );
}

function instrumentAlerts({ id, status, message, hold, overdue, open_sample }) {
  const name = h("strong", `${id}: `);
  const checks = linkButton("Open checks", to.checks(id));
  return [
    message && status !== "busy" && notice(status === "fault" ? "bad" : "warn", [name, message]),
    hold && notice("warn", [name, `results are on hold because ${HOLD_CAUSES[hold.cause]}.`], checks),
    overdue && !hold && notice("warn", [name, "a check is overdue, so new results will be held."], checks),
    open_sample &&
      notice("info", [name, "a sample is open."], linkButton("Open sample", to.sample(open_sample))),
  ];
}

function linkAlert(link) {
  if (!link) return null;
  const waiting = `${format.count(link.backlog, "record")} waiting.`;
  if (["offline", "rejected"].includes(link.status)) {
    const since = link.last_contact && [" Last contact: ", age(link.last_contact), "."];
    return notice("warn", [
      h("strong", "Not connected to the hub. "),
      `${link.message ?? ""} The bench goes on; ${waiting}`,
      since,
    ]);
  }
  return (
    link.refused > 0 &&
    notice("warn", `The hub has refused ${format.count(link.refused, "record")}; its Boxes page says why.`)
  );
}

function boxAlerts({ name, status, on_hold: held, doubted, refused }) {
  return [
    status === "offline" &&
      notice(
        "warn",
        [h("strong", `${name}: `), "this box is offline, so its results will come late."],
        linkButton("Open boxes", "#/boxes"),
      ),
    refused > 0 &&
      notice(
        "warn",
        [h("strong", `${name}: `), `the hub has refused ${format.count(refused, "record")}.`],
        linkButton("Open boxes", "#/boxes"),
      ),
    doubted.map(({ id, sample, reason }) =>
      notice(
        "warn",
        [h("strong", `${sample} on ${name}: `), reason],
        linkButton("Open sample", to.sample(id)),
      ),
    ),
    held.map((id) =>
      notice(
        "warn",
        [h("strong", `${name}/${id}: `), "results are on hold."],
        linkButton("Open checks", to.checks(`${name}/${id}`)),
      ),
    ),
  ];
}

async function failingOutputs() {
  const failing = (await get("/outputs")).outputs.filter(({ status }) => status !== "ok");
  return failing.map(({ name, backlog, last_error }) => [
    name,
    `${format.count(backlog, "event")} waiting. ${last_error}`,
    "#/outputs",
  ]);
}

async function retentionProblems() {
  const { problem } = await get("/retention");
  return problem ? [["Retention", problem, to.retention()]] : [];
}

function arrivals(instruments, results, chosen) {
  // A belt's objects would push everything else off the list within seconds.
  const cameras = instruments.filter(isCamera).map(({ id }) => id);
  const wanted = ({ instrument }) => (chosen ? instrument === chosen : !cameras.includes(instrument));
  const shown = results.filter(wanted).slice(0, ROWS);
  if (shown.length)
    return resultTable(
      shown,
      "time",
      "sample",
      !chosen && "instrument",
      "verdict",
      "class",
      "confidence",
      "model",
    );
  return empty(
    "spectrum",
    "No results yet",
    "They appear here as soon as an instrument measures or a file is classified.",
  );
}

export async function overviewPage({ signal, query }) {
  const alerts = slot((instruments, link, boxes) => [
    linkAlert(link),
    instruments.map(instrumentAlerts),
    boxes.map(boxAlerts),
  ]);
  const filter = slot(
    (ids, all) =>
      ids.length > 1 &&
      tabs("Instrument", [
        [all, to.overview(), !query.instrument],
        ...ids.map((id) => [id, to.overview({ instrument: id }), id === query.instrument]),
      ]),
  );
  const traces = [];
  const cards = slot((instruments, latest, hasBoxes) => {
    while (traces.length < instruments.length) traces.push(spectrumTrace());
    if (instruments.length)
      return h(
        "div.instruments",
        instruments.map((instrument, index) => instrumentCard(instrument, latest[index], traces[index])),
      );
    const advice = [
      "Add an ",
      h("code", "[instruments.NAME]"),
      " table to ",
      h("code", "specsort.toml"),
      " and restart the service. Files and REST calls need none.",
    ];
    return !hasBoxes && card(null, empty("sample", "No instruments are set up", advice));
  });
  const list = slot(arrivals);
  const feed = resultFeed(ROWS);
  let holds;
  await every(signal, POLL_MS, async () => {
    const [{ instruments }, { link }, { boxes }] = await Promise.all(
      ["/instruments", "/link", "/boxes"].map((route) => get(route)),
    ).catch((error) => {
      feed.restart();
      throw error;
    });
    instruments.sort(byName);
    const remote = boxes.flatMap((box) =>
      box.instruments.map(({ id, kind }) => ({ id: `${box.name}/${id}`, kind })),
    );
    const all = [...instruments, ...remote.sort(byName)].map(({ id, kind }) => ({ id, kind }));
    const ids = all.map(({ id }) => id);
    // A release changes results that the cursor has passed.
    const holdsNow = [instruments.map(({ hold }) => hold?.id), boxes.map((box) => box.on_hold)].join();
    if (holds !== holdsNow) feed.restart();
    holds = holdsNow;
    const results = await feed.poll(ids);
    const steady = instruments.map(({ details, ...rest }) => ({
      ...rest,
      unreadable: details.unreadable_count ?? rest.unreadable.length,
    }));
    alerts.show(
      steady,
      link,
      boxes.map(({ name, status, on_hold, doubted, refused }) => ({
        name,
        status,
        on_hold,
        doubted,
        refused,
      })),
    );
    cards.show(
      steady,
      steady.map(({ id }) => results.find(({ instrument }) => instrument === id)),
      boxes.length > 0,
    );
    filter.show(ids, all.some(isCamera) ? "Benches" : "All");
    list.show(all, results, query.instrument);
  });
  const [diskAlert, disk] = [slot(spaceAlert), slot(spaceCard)];
  await every(signal, SPACE_POLL_MS, async () => {
    const space = await get("/space");
    diskAlert.show({ status: space.status, message: space.message });
    disk.show(space);
  });
  const actions =
    may("operator") && linkButton("Measure a sample", to.samples(), "sample", { class: "button primary" });
  const results = card(["Latest results", filter], list);
  return [
    heading("Overview", { actions }),
    diskAlert,
    alerts,
    warnings(signal, OUTPUTS_POLL_MS, "Open outputs", failingOutputs),
    warnings(signal, SPACE_POLL_MS, "Open retention", retentionProblems),
    driftNotices(signal),
    cards,
    results,
    disk,
  ];
}
