import { get, url } from "../api.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { every } from "../polling.js";
import { download, linkButton } from "../ui/forms.js";
import { card, empty, heading, table, time } from "../ui/layout.js";
import { pager } from "../ui/paging.js";

const POLL_MS = 2000;
const LONGEST_DETAIL = 60;
// They mean nothing to a reader, and stay in the tooltip.
const IDENTIFIERS = ["sample_id", "hold", "job", "sha256", "standardisation", "last_result"];

function details(entry) {
  const text = ([name, value]) => {
    if (name === "spectrum_ids") return format.count(value.length, "spectrum", "spectra");
    if (value === true) return format.words(name);
    const rounded = typeof value === "number" ? Number(value.toFixed(3)) : value;
    const shown = typeof value === "string" ? value : JSON.stringify(rounded);
    return `${format.words(name)}: ${shown.length > LONGEST_DETAIL ? `${shown.slice(0, LONGEST_DETAIL)}…` : shown}`;
  };
  const given = Object.entries(entry.details).filter(
    ([name, value]) => value != null && value !== false && !IDENTIFIERS.includes(name),
  );
  return h("small", { title: JSON.stringify(entry.details) }, given.map(text).join(" · "));
}

const COLUMNS = [
  ["When", (entry) => h("span.muted", time(entry.created_at))],
  ["Who", (entry) => entry.actor],
  [
    "What",
    ({ action, details: { sample_id: id } }) =>
      h(id ? "a" : "strong", { href: id && to.sample(id) }, format.words(action)),
  ],
  ["Subject", (entry) => h("a", { href: to.audit({ subject: entry.subject }) }, entry.subject)],
  ["Why", (entry) => entry.reason],
  ["Details", details, "optional breakable"],
];

export async function auditPage({ signal, query }) {
  const about = query.subject
    ? `Entries about ${query.subject}.`
    : "Labels, overrides, releases, activations and keys. Entries are only ever added.";
  const list = slot(({ entries, next }) => [
    card(
      null,
      entries.length
        ? table(COLUMNS, entries)
        : empty("record", "No entries", "Nothing of this kind has been recorded."),
    ),
    pager(to.audit, query, next),
  ]);
  await every(signal, POLL_MS, async () => list.show(await get("/audit", query)));
  const actions = [
    query.subject && linkButton("Show all", to.audit()),
    download("Audit trail CSV", url("/exports/audit.csv", { ...query, before: null })),
  ];
  return [heading("Audit trail", { about, actions }), list];
}
