import { get, path, post, postOnce, send } from "../api.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { every, refresher } from "../polling.js";
import { may } from "../session.js";
import { driftPanel } from "../ui/drift.js";
import { ask, button, field, form, input, linkButton, submit } from "../ui/forms.js";
import {
  holdNotice,
  isCamera,
  kindName,
  lastCheck,
  modelLink,
  referenceAge,
  simulateField,
} from "../ui/instruments.js";
import { card, empty, facts, heading, notice, table } from "../ui/layout.js";
import { badge, simulated } from "../ui/marks.js";
import { resultTable } from "../ui/results.js";
import { announce } from "../ui/toasts.js";

const POLL_MS = 1000;
const UNITS = { c: "°C", percent: "%", v: "V", seconds: "s" };
const SHOWN_ELSEWHERE = [
  "reference",
  "reference_age_seconds",
  "unreadable_count",
  "camera",
  "counts",
  "scanning",
];

/** `humidity_percent: 41.27` as Humidity, 41.3 %. */
function detail([key, value]) {
  const [, name, unit] = key.match(/^(.+)_(c|percent|v|seconds)$/) ?? [null, key];
  const shown = typeof value === "number" ? Number(value.toFixed(1)) : value;
  const text = typeof value === "boolean" ? (value ? "Yes" : "No") : String(shown ?? "");
  return text !== "" && [format.words(name), `${text} ${UNITS[unit] ?? ""}`];
}

function nirscanControls(route, { interval_seconds: interval, reference }, refresh) {
  const thenRefresh = (request) => async (given) => {
    await request(given);
    await refresh();
  };
  const white = {
    title: "Take a white reference",
    about: "Put the white standard on the window first. Later scans are divided by it.",
    confirm: "Take reference",
  };
  const repeat = () => ({
    title: "Scan repeatedly",
    about: "The scans carry your name. They count for a sample that you open, and for nobody else's.",
    fields: field(
      "Seconds between scans",
      input("seconds", { type: "number", min: 0.1, step: "any", value: 30, required: true }),
    ),
    confirm: "Start",
  });
  const setInterval = (seconds) => send("PUT", `${route}/interval`, { seconds });
  return h(
    "div.row",
    button("Take reference", () =>
      ask(
        white,
        thenRefresh(() => post(`${route}/reference`)),
      ),
    ),
    reference === "white" &&
      button(
        "Use factory reference",
        thenRefresh(() => send("DELETE", `${route}/reference`)),
      ),
    interval
      ? button(
          "Stop repeating",
          thenRefresh(() => setInterval(null)),
          { symbol: "stop" },
        )
      : button("Scan repeatedly", () =>
          ask(
            repeat(),
            thenRefresh(({ seconds }) => setInterval(Number(seconds))),
          ),
        ),
  );
}

function quickScan(route, instrument, refresh) {
  const scan = postOnce();
  const task = async ({ sample, simulate }) => {
    await scan(`${route}/scans`, { sample: sample || null, simulate });
    announce("The scan is stored.");
    await refresh();
  };
  const fields = [field("Sample id (optional)", input("sample")), simulateField(instrument)];
  return card("Quick scan", form(task, h("div.row.ends", fields, submit("Scan", "play"))));
}

/** On a hub, which has a box's results but does not drive its instruments. */
async function remotePage(signal, id, query) {
  const drift = await driftPanel(signal, id, query);
  const actions = [
    linkButton("Checks", to.checks(id), "check"),
    linkButton("History", to.history({ instrument: id }), "history"),
  ];
  return [heading(id, { about: `On the box ${id.split("/")[0]}`, actions }), drift.alert, drift.card];
}

export async function instrumentPage({ signal, query, ids: [id] }) {
  if (id.includes("/")) return remotePage(signal, id, query);
  const route = path`/instruments/${id}`;
  let instrument;
  const status = slot(badge);
  const alert = slot(
    (status, message) => message && status !== "busy" && notice(status === "fault" ? "bad" : "warn", message),
  );
  const taken = slot(
    (id) => id && notice("info", "A sample is open here.", linkButton("Open sample", to.sample(id))),
  );
  const held = slot((hold, overdue) => holdNotice({ id, hold, overdue }));
  const about = slot((now) =>
    facts(
      ["Model", modelLink(now)],
      ["Reference", referenceAge(now)],
      ["Last check", lastCheck(now)],
      ...Object.entries(now.details)
        .filter(([key]) => !SHOWN_ELSEWHERE.includes(key))
        .map(detail),
    ),
  );
  const controls = slot(
    (details) => instrument.kind === "nirscan" && may("operator") && nirscanControls(route, details, refresh),
  );
  const unreadable = slot(
    (files) =>
      files.length > 0 &&
      card(
        "Unreadable files",
        h("p.muted", "Each is tried again when it changes."),
        table(
          [
            ["File", (file) => h("code", file.path)],
            ["Cause", (file) => file.reason],
          ],
          files,
        ),
      ),
  );
  const list = slot((results) =>
    results.length
      ? resultTable(results, "time", "sample", "verdict", "class")
      : empty("spectrum", "No results yet", "This instrument's results appear here as they arrive."),
  );
  const refresh = refresher(
    () => Promise.all([get(route), get("/history", { instrument: id, limit: 10 })]),
    ([now, { results }]) => {
      instrument = now;
      status.show(now.status);
      alert.show(now.status, now.message);
      taken.show(now.open_sample);
      held.show(now.hold, now.overdue);
      about.show(now);
      controls.show({ interval_seconds: now.details.interval_seconds, reference: now.details.reference });
      unreadable.show(now.unreadable);
      list.show(results);
    },
  );
  const [drift] = await Promise.all([driftPanel(signal, id, query), every(signal, POLL_MS, refresh)]);
  const actions = [
    isCamera(instrument) && linkButton("Live map", to.camera(id), "camera"),
    linkButton("Checks", to.checks(id), "check"),
    linkButton("Standards", to.standards(id), "target"),
    linkButton("History", to.history({ instrument: id }), "history"),
  ];
  return [
    heading(id, { about: kindName(instrument), marks: [status, simulated(instrument)], actions }),
    alert,
    held,
    drift.alert,
    taken,
    h(
      "div.split",
      h(
        "div.page",
        may("operator") && instrument.can_scan && quickScan(route, instrument, refresh),
        unreadable,
        drift.urgent && drift.card,
        card("Latest results", list),
        !drift.urgent && drift.card,
      ),
      card("State", about, controls),
    ),
  ];
}
