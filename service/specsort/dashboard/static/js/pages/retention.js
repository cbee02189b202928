import { get, post, send } from "../api.js";
import { fill, h, slot } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { every, refresher } from "../polling.js";
import { may } from "../session.js";
import { ask, button, field, form, input, linkButton, reasonField, select, submit } from "../ui/forms.js";
import { card, empty, facts, heading, notice, table, time } from "../ui/layout.js";
import { state } from "../ui/marks.js";
import { pager } from "../ui/paging.js";

const POLL_MS = 2000;
const KINDS = { originals: "original", spectra: "spectrum", recordings: "recording" };
const STAYING = {
  data_set: "in a data set",
  standard: "kept as a standard",
  check: "of a check",
  hold: "on hold",
  unsent: "unsent",
  open_sample: "in an open sample",
  no_backup: "in no backup of the hub",
  built_on: "needed by an original that stays",
};
const FILE_STATES = {
  present: ["good", "In the folder"],
  away: ["warn", "Not in the folder"],
  damaged: ["bad", "Damaged"],
};

const counted = (number, kind) => format.count(number, KINDS[kind], kind);
const keepsAll = (rule) => Object.keys(KINDS).every((kind) => !rule[`${kind}_days`]);
const period = ({ oldest, newest }) =>
  oldest && [...new Set([oldest, newest].map((iso) => format.day(new Date(iso))))].join(" to ");

function fate(rule, kind) {
  const days = rule[`${kind}_days`];
  if (!days) return "Kept for good";
  return `${rule.drop && kind !== "recordings" ? "Dropped" : "Archived"} after ${format.count(days, "day")}`;
}

function standing({ rule, set_at, set_by, reason, running, last_run: last, problem }, refresh) {
  const moved = Object.entries(last?.moved ?? {}).filter(([, number]) => number);
  const outcome = moved.map(([kind, number]) => counted(number, kind)).join(", ") || "nothing";
  const run = () => post("/retention/run").then(refresh);
  const isIdle = !running && !keepsAll(rule);
  return card(
    [
      "The rule",
      running && state("info", "Running", "again"),
      isIdle && may("manager") && button("Run now", run, { symbol: "play" }),
    ],
    facts(
      ...Object.keys(KINDS).map((kind) => [format.words(kind), fate(rule, kind)]),
      ["Set", set_at && [time(set_at), ` by ${set_by}: ${reason}`]],
      ["Last run", last && [time(last.finished_at), `, moved ${outcome}`]],
    ),
    !running && problem && notice("warn", `${problem} The rule tries again every 10 minutes.`),
  );
}

function forecast(rule, preview) {
  const staying = (kind) =>
    Object.entries(preview[kind].staying)
      .map(([why, number]) => `${format.whole(number)} ${STAYING[why]}`)
      .join(", ") || null;
  const columns = [
    ["What", (kind) => [format.words(kind), h("br"), h("small", fate(rule, kind))]],
    ["Leaving", (kind) => format.whole(preview[kind].count), "number"],
    ["Uncompressed", (kind) => format.bytes(preview[kind].bytes), "number optional"],
    ["Stored", (kind) => period(preview[kind]), "optional"],
    ["Old, but staying", staying],
  ];
  const summary = Object.keys(KINDS)
    .map((kind) => `${format.words(kind)}: ${fate(rule, kind).toLowerCase()}.`)
    .join(" ");
  const confirm = () =>
    ask(
      {
        title: "Set the retention rule",
        about: keepsAll(rule)
          ? "Nothing more will leave. What is archived stays in its files."
          : `${summary} It runs at once, and then every day.`,
        fields: reasonField(),
        confirm: "Set the rule",
      },
      ({ reason }) => send("PUT", "/retention", { ...rule, reason }).then(() => go()),
    );
  return [
    table(columns, Object.keys(KINDS)),
    preview.warnings.map((text) => notice("warn", text)),
    preview.problem
      ? notice("bad", preview.problem)
      : h("div.row", button("Set this rule", confirm, { kind: "primary" })),
  ];
}

function editor({ rule, can_drop }) {
  const shown = h("div.slot", { role: "status" });
  let edits = 0;
  const preview = async ({ drop, ...days }) => {
    const numbers = Object.entries(days).map(([name, text]) => [name, Number(text) || null]);
    const wanted = { ...Object.fromEntries(numbers), drop: drop === "drop" };
    const before = edits;
    const found = await post("/retention/preview", wanted);
    if (edits === before) fill(shown, forecast(wanted, found));
  };
  const days = (kind) => {
    const name = `${kind}_days`;
    const limits = { type: "number", min: 1, max: 36500, placeholder: "For good" };
    return field(`Days to keep ${kind}`, input(name, { ...limits, value: rule[name] }));
  };
  const actions = [
    ["archive", "Archive them"],
    ["drop", "Drop if backed up"],
  ];
  const fields = h(
    "div.fields",
    Object.keys(KINDS).map(days),
    can_drop && field("Old originals and spectra", select("drop", actions, rule.drop ? "drop" : "archive")),
  );
  const element = form(preview, fields, h("div.row", submit("Preview", "search", "")));
  // A preview holds only for the values that it was made from.
  for (const event of ["input", "change"])
    element.addEventListener(event, () => {
      edits++;
      fill(shown);
    });
  return card("Change the rule", element, shown);
}

const FILE_COLUMNS = [
  ["File", (file) => h("code", file.name), "breakable"],
  ["Holds", (file) => counted(file.count, file.kind), "optional"],
  ["Stored", period, "optional"],
  ["Size", (file) => format.bytes(file.bytes), "number optional"],
  ["State", (file) => state(...FILE_STATES[file.state])],
];

export async function retentionPage({ signal, query }) {
  let first;
  const rule = slot((now) => standing(now, refresh));
  const files = slot(({ archives, next }) => [
    card(
      "Archive files",
      archives.length
        ? table(FILE_COLUMNS, archives)
        : empty("archive", "No archive files", "Nothing has been archived."),
    ),
    pager(to.retention, query, next),
  ]);
  const refresh = refresher(
    () => Promise.all([get("/retention"), get("/archives", { before: query.before })]),
    ([now, list]) => {
      first ??= now;
      rule.show(now);
      files.show(list);
    },
  );
  await every(signal, POLL_MS, refresh);
  return [
    heading("Retention", {
      about: "Old originals, spectra and recordings can leave. Results, verdicts and the audit trail stay.",
      actions: linkButton("Audit trail", to.audit({ subject: "retention" }), "record"),
    }),
    rule,
    may("manager") && editor(first),
    files,
  ];
}
