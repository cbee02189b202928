import { get, url } from "../api.js";
import { hasCodes, queueCode, takeCodes } from "../barcodes.js";
import { h, slot } from "../dom.js";
import { to } from "../links.js";
import { every, patiently, refresher } from "../polling.js";
import { may } from "../session.js";
import { download, linkButton } from "../ui/forms.js";
import { card, empty, heading, table, time } from "../ui/layout.js";
import { badge, checkTag, sampleVerdict, simulated, tag } from "../ui/marks.js";
import { sampleForm, sources } from "../ui/newsample.js";
import { pager } from "../ui/paging.js";
import { complain } from "../ui/toasts.js";

const POLL_MS = 2000;

const names = (sample) => [
  h(
    "div.row.name",
    h("a", { href: to.sample(sample.id) }, sample.sample),
    checkTag(sample),
    simulated(sample),
  ),
  sample.lot && h("small", "Lot ", h("a", { href: to.samples({ lot: sample.lot }) }, sample.lot)),
];

const claims = ({ claimed, quantities }) => [
  claimed,
  Object.entries(quantities).map(
    ([name, { required }]) => required && h("div", h("small", `${name} ${required}`)),
  ),
];

const COLUMNS = [
  ["Time", (sample) => h("span.muted", time(sample.created_at)), "stacked"],
  ["Sample", names, "stacked breakable"],
  ["Claimed", claims, "optional"],
  ["Verdict", (sample) => h("div.row", badge(sampleVerdict(sample)), sample.override && tag("Overridden"))],
];

function listing(query, { samples, next }) {
  const none = query.sample
    ? [
        "No sample has this id yet",
        "Spectra that were only named so are in the ",
        h("a", { href: to.history({ sample: query.sample }) }, "history"),
        ".",
      ]
    : [
        query.lot ? "No sample has this lot" : "No samples yet",
        "A sample's replicates combine into one verdict: is it what its label says?",
      ];
  const chosen =
    (query.sample && `Samples named ${query.sample}`) || (query.lot && `Samples of lot ${query.lot}`);
  const title = chosen ? [chosen, linkButton("Show all", to.samples())] : "Recent samples";
  return [
    card(title, samples.length ? table(COLUMNS, samples) : empty("sample", ...none)),
    pager(to.samples, query, next),
  ];
}

const noModel = () =>
  empty(
    "model",
    "No model yet",
    "A sample is judged by a model. ",
    h("a", { href: "#/models" }, "Train or add one"),
    " first.",
  );

export async function samplesPage({ signal, query }) {
  let wanted = query;
  const list = slot(listing);
  const csv = slot(({ before, ...filters }) => download("Samples CSV", url("/exports/samples.csv", filters)));
  const load = async (asked) => [asked, await get("/samples", { ...asked, limit: 20 })];
  const show = ([asked, page]) => {
    if (asked !== wanted) return;
    list.show(asked, page);
    csv.show(asked);
  };

  // In place, since loading the page again would empty the form.
  async function lookUp(sample) {
    wanted = { sample };
    history.replaceState(null, "", to.samples(wanted));
    const found = await patiently(signal, () => load(wanted));
    if (found) show(found);
    return found?.[1].samples.find(({ state }) => state !== "cancelled");
  }

  const refresh = refresher(() => load(wanted), show);
  const [known] = await Promise.all([may("operator") && sources(), every(signal, POLL_MS, refresh)]);
  const entry = known.size ? sampleForm(signal, known, lookUp, hasCodes() ? null : query.sample) : null;
  if (entry) await every(signal, POLL_MS, entry.refresh);
  const take = async (code, isLast) => {
    try {
      await (entry ? entry.take(code, isLast) : code && lookUp(code));
    } catch (error) {
      complain(error.message);
    }
  };
  if (signal.aborted) return [];
  if (query.sample && !query.before && !query.lot && !hasCodes()) queueCode(query.sample);
  takeCodes(signal, take, () => entry?.focus());
  const recent = h("div.page", list);
  return [
    heading("Samples", { actions: csv }),
    known
      ? h("div.split.narrow-first", card("New sample", entry ? entry.element : noModel()), recent)
      : recent,
  ];
}
