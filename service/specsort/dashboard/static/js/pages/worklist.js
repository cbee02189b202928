import { get, post, send, withQuery } from "../api.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { every, refresher } from "../polling.js";
import { may } from "../session.js";
import { dropzone, formWith } from "../ui/dropzone.js";
import { ask, button, linkButton } from "../ui/forms.js";
import { card, empty, heading, notice, table, tabs } from "../ui/layout.js";

const POLL_MS = 3000;
const STATES = ["waiting", "started", "withdrawn"];
const HEADINGS =
  "A CSV file or workbook, headed sample, lot, claimed, reference, fat min, fat max and so on.";

function span({ min, max, unit }) {
  const ends = min === null ? `at most ${max}` : max === null ? `at least ${min}` : `${min} to ${max}`;
  return unit ? `${ends} ${unit}` : ends;
}

const names = ({ sample, sample_id: id, state, lot, reference, box }) => [
  state === "withdrawn" ? sample : h("a", { href: id ? to.sample(id) : to.samples({ sample }) }, sample),
  [lot && `Lot ${lot}`, reference && `Reference ${reference}`, box && `For ${box}`].map(
    (text) => text && h("div", h("small", text)),
  ),
];

const claims = ({ claimed, limits }) => [
  claimed,
  Object.entries(limits).map(([name, own]) => h("div", h("small", `${name} ${span(own)}`))),
];

function listing(state, { samples, next }, refresh) {
  if (!samples.length) {
    const advice = state === "waiting" && "A LIMS can post the samples to come, or you can upload a table.";
    return card(null, empty("barcode", `No sample is ${state}`, advice));
  }
  const withdraw = ({ sample }) =>
    ask(
      {
        title: `Withdraw ${sample}`,
        about: "A list that names it again brings it back.",
        confirm: "Withdraw",
      },
      () => send("DELETE", withQuery("/worklist", { sample })).then(refresh),
    );
  const action = (entry) =>
    entry.from_hub ? h("small", "from the hub") : button("Withdraw", () => withdraw(entry));
  const columns = [
    ["Sample", names, "breakable"],
    ["Claimed", claims, "breakable"],
    [
      "Listed",
      ({ actor, created_at: at }) => h("span.muted", `${format.moment(at)} by ${actor}`),
      "optional",
    ],
    state === "waiting" && may("operator") && ["", action],
  ];
  return [
    card(null, table(columns, samples)),
    next && h("nav.row.right", linkButton("Later", to.worklist({ state, after: next }))),
  ];
}

function outcome({ added, changed, unchanged, refused, warnings, error }) {
  if (error) return notice("bad", error);
  return [
    notice("good", `${added} added, ${changed} corrected, ${unchanged} listed already.`),
    refused.slice(0, 20).map(({ sample, reason }) => notice("bad", `${sample} was not corrected. ${reason}`)),
    refused.length > 20 && notice("bad", `Nor were ${refused.length - 20} more.`),
    warnings.map((warning) => notice("warn", warning)),
  ];
}

export async function worklistPage({ signal, query: { state = "waiting", after } }) {
  const list = slot((page) => listing(state, page, refresh));
  const label = (name, waiting) => (name === "waiting" ? `Waiting (${waiting})` : format.words(name));
  const choice = slot((waiting) =>
    tabs(
      "State",
      STATES.map((name) => [label(name, waiting), to.worklist({ state: name }), name === state]),
    ),
  );
  const refresh = refresher(
    () => get("/worklist", { state, after }),
    (page) => {
      choice.show(page.waiting);
      list.show(page);
    },
  );
  const report = slot(outcome);
  report.role = "status";
  const upload = async (files) => {
    report.show(await post("/worklist/file", formWith(files)).catch(({ message }) => ({ error: message })));
    await refresh().catch(() => {});
  };
  await every(signal, POLL_MS, refresh);
  return [
    heading("Worklist", { about: "Scan a waiting sample's id on any page to open it." }),
    may("operator") && dropzone(signal, HEADINGS, upload),
    report,
    choice,
    list,
  ];
}
