import { get, path, post } from "../api.js";
import { classMap } from "../charts/classmap.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { every } from "../polling.js";
import { may } from "../session.js";
import { ask, button } from "../ui/forms.js";
import { holdNotice, modelLink } from "../ui/instruments.js";
import { age, card, empty, facts, heading, notice, table, tabs, time } from "../ui/layout.js";
import { legendKey, swatch } from "../ui/mapping.js";
import { badge, outcome, simulated, state } from "../ui/marks.js";
import { pager } from "../ui/paging.js";

const MAP_MS = 200;
const CAPTURES_MS = 3000;
const CAPTURES = 10;
const REFERENCES = {
  dark: "The camera closes its shutter by itself.",
  white: "Put the white tile under the camera first.",
};

/** Each button keeps its place, so that a second click never meets the opposite of the first. */
function controls(route, { live, running }) {
  if (!live || !may("operator")) return null;
  const idle = { disabled: running };
  const reference = ([kind, about]) =>
    button(
      `${format.words(kind)} reference`,
      () =>
        ask({ title: `Take the ${kind} reference`, about, confirm: "Take reference" }, () =>
          post(`${route}/references/${kind}`),
        ),
      idle,
    );
  const start = (record) => () => post(`${route}/start`, { record });
  return h(
    "div.row",
    Object.entries(REFERENCES).map(reference),
    button("Start and record", start(true), idle),
    button("Start", start(false), { symbol: "play", kind: "primary", ...idle }),
    button("Stop", () => post(`${route}/stop`), { symbol: "stop", disabled: !running }),
  );
}

function objectCounts(objects, legend) {
  const colours = new Map(legend.map(({ name, colour }) => [name, colour]));
  const total = Object.values(objects).reduce((sum, number) => sum + number, 0);
  const row = ([name, number]) => [
    h("dt.named", swatch(colours.get(name)), outcome(name)),
    h("dd", format.whole(number)),
  ];
  if (!Object.keys(objects).length) return h("p.muted", "None in this run yet.");
  return h(
    "dl.facts.counts",
    Object.entries(objects).map(row),
    h("dt", "All objects"),
    h("dd", format.whole(total)),
  );
}

function runFacts(camera) {
  const { counts, references, live } = camera;
  const lost = (name, number) => number > 0 && [name, state("warn", format.count(number, "line"))];
  const reference = (at) => live && (at ? age(at) : state("warn", "Not taken"));
  return facts(
    ["Model", modelLink(camera)],
    ["Rate", camera.rate != null && `${format.fixed(camera.rate, 0)} lines/s`],
    ["Lines", format.whole(counts.lines)],
    lost("Dropped", counts.dropped),
    lost("Incomplete", counts.incomplete),
    lost("Not classified", counts.unclassified),
    lost("Not recorded", counts.unrecorded),
    ["Recording", live && format.words(camera.recording)],
    ["Dark reference", reference(references.dark)],
    ["White reference", reference(references.white)],
  );
}

const CAPTURE_COLUMNS = [
  ["Time", (capture) => h("span.muted", time(capture.created_at))],
  [
    "Capture",
    (capture) => h("div.row", h("a", { href: to.capture(capture.id) }, capture.name), simulated(capture)),
  ],
  [
    "State",
    (capture) => h("div.row", format.words(capture.state), capture.message && h("small", capture.message)),
  ],
  ["Lines", (capture) => format.whole(capture.lines), "number optional"],
  ["Objects", (capture) => format.whole(capture.objects), "number"],
];

const REFUSED_COLUMNS = [
  ["Capture", (file) => h("code", file.path), "breakable"],
  ["Cause", (file) => file.reason],
];

const refusedCaptures = (files) =>
  files.length > 0 &&
  card(
    "Refused captures",
    h("p.muted", "These were not classified. Each is tried again when its files or the model change."),
    table(REFUSED_COLUMNS, files),
  );

function noMap(run, classified, live) {
  if (run && classified) return null;
  const next = live ? "The map appears when the camera starts." : "The next capture's map appears here.";
  if (!run) return empty("camera", "No run yet", `${next} Each earlier capture has its own, on its page.`);
  return empty("model", "No model yet", "Open a capture, draw regions on it, and train a model on them.");
}

export async function cameraPage({ signal, query }) {
  const { cameras } = await get("/cameras");
  if (!cameras.length) {
    const advice = [
      "Add an instrument of kind ",
      h("code", "specim-gige"),
      " or ",
      h("code", "specim-folder"),
      " to ",
      h("code", "specsort.toml"),
      ".",
    ];
    return [heading("Camera"), card(null, empty("camera", "No camera is set up", advice))];
  }
  const id = query.id ?? cameras[0].id;
  const route = path`/cameras/${id}`;
  const map = classMap();
  const marks = slot((running, camera) => [
    running ? state("good", "Running", "play") : state("plain", "Stopped", "stop"),
    camera.held && badge("on_hold"),
    simulated(camera),
  ]);
  const held = slot(holdNotice);
  const buttons = slot((camera) => controls(route, camera));
  const alerts = slot((messages) => messages.filter(Boolean).map((message) => notice("warn", message)));
  const recording = slot((now, message) => message && notice(now === "stopped" ? "warn" : "info", message));
  const idle = slot(noMap);
  const whole = slot((capture) => capture && h("a", { href: to.capture(capture) }, "Open the capture"));
  const key = slot(legendKey);
  const counts = slot(objectCounts);
  const about = slot(runFacts);
  let place = {};
  const follow = async () => {
    const { camera, ...lines } = await get(`${route}/map`, place);
    map.add(lines, place.after, !camera.live);
    place = { run: lines.run, after: lines.next };
    marks.show(camera.running, { simulated: camera.simulated, held: Boolean(camera.hold) });
    held.show({ id, hold: camera.hold, overdue: camera.overdue });
    buttons.show({ live: camera.live, running: camera.running });
    alerts.show([camera.message, ...camera.warnings]);
    recording.show(camera.recording, camera.recording_message);
    idle.show(lines.run, lines.legend.length > 0, camera.live);
    whole.show(camera.capture_id);
    key.show(lines.legend);
    counts.show(camera.objects, lines.legend);
    about.show(camera);
  };
  const captures = slot((found) => [
    card(
      "Captures",
      found.length
        ? table(CAPTURE_COLUMNS, found)
        : empty(
            "camera",
            "No captures yet",
            "Record a run, then draw regions on it to label them for training.",
          ),
    ),
    pager(({ before }) => to.camera(id, before), query, found[CAPTURES - 1]?.id),
  ]);
  const refused = slot(refusedCaptures);
  const list = async () => {
    const [page, { unreadable }] = await Promise.all([
      get("/captures", { instrument: id, before: query.before, limit: CAPTURES }),
      get(path`/instruments/${id}`),
    ]);
    captures.show(page.captures);
    refused.show(unreadable);
  };
  await Promise.all([every(signal, MAP_MS, follow), every(signal, CAPTURES_MS, list)]);
  return [
    heading("Camera", { marks }),
    // Beside the marks, they would move when those change.
    buttons,
    cameras.length > 1 &&
      tabs(
        "Camera",
        cameras.map((camera) => [camera.id, to.camera(camera.id), camera.id === id]),
      ),
    held,
    alerts,
    recording,
    h(
      "div.split",
      card(
        ["Class map", h("div.row", h("small", "Newest line at the top"), whole)],
        h("div.stage", map.canvas, idle),
        key,
      ),
      h(
        "div.columns",
        card(["Objects", h("a", { href: to.history({ instrument: id }) }, "History")], counts),
        card("This run", about),
      ),
    ),
    refused,
    captures,
  ];
}
