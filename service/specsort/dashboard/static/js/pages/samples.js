import { get, postOnce, url } from "../api.js";
import { fill, h, slot } from "../dom.js";
import { go, to } from "../links.js";
import { every } from "../polling.js";
import { may } from "../session.js";
import { download, field, form, input, linkButton, options, select, submit } from "../ui/forms.js";
import { activeVersion, byName } from "../ui/instruments.js";
import { card, empty, heading, table, time } from "../ui/layout.js";
import { badge, checkTag, sampleVerdict, simulated, tag } from "../ui/marks.js";
import { pager } from "../ui/paging.js";

const POLL_MS = 2000;
const REMEMBERED = "specsort.bench";

/** A barcode reader ends with Enter, which goes on to the next field rather than sending half a form. */
function enterGoesOn(event) {
  if (event.key !== "Enter" || event.target.type === "submit") return;
  event.preventDefault();
  const controls = [...event.currentTarget.querySelectorAll("[data-step], [type=submit]")];
  controls[controls.indexOf(event.target) + 1 || controls.length - 1].focus();
}

/** Where replicates can come from, by the words that the form shows. */
async function sources() {
  const [{ instruments }, { models }] = await Promise.all([get("/instruments"), get("/models")]);
  const classes = new Map(models.map((model) => [model.name, activeVersion(model).manifest.classes]));
  const benches = instruments.filter(({ model }) => classes.has(model)).sort(byName);
  return new Map([
    ...benches.map(({ id, model }) => [
      `${id} (${model})`,
      { where: { instrument: id }, classes: classes.get(model) },
    ]),
    ...models.map(({ name }) => [`Files (${name})`, { where: { model: name }, classes: classes.get(name) }]),
  ]);
}

function newSample(known, sample) {
  if (!known.size)
    return empty(
      "model",
      "No model yet",
      "A sample is judged by a model. ",
      h("a", { href: "#/models" }, "Train or add one"),
      " first.",
    );
  const last = JSON.parse(localStorage.getItem(REMEMBERED)) ?? { replicates: 3 };
  const claimed = select("claimed", [], null, { required: true, "data-step": true });
  const offerClasses = () => fill(claimed, options([["", "Choose…"], ...known.get(source.value).classes]));
  const source = select("source", [...known.keys()], last.source, { onchange: offerClasses });
  offerClasses();
  const open = postOnce();
  const task = async ({ source, replicates, lot, ...given }) => {
    localStorage.setItem(REMEMBERED, JSON.stringify({ source, replicates }));
    const { id } = await open("/samples", {
      ...given,
      ...known.get(source).where,
      lot: lot || null,
      replicates: Number(replicates),
    });
    go(to.sample(id));
  };
  const element = form(
    task,
    field("Measure with", source),
    field(
      "Sample id",
      input("sample", {
        class: "large",
        required: true,
        value: sample,
        "data-step": true,
        "data-first": !sample,
      }),
    ),
    field("Lot", input("lot", { "data-step": true, "data-first": Boolean(sample) })),
    h(
      "div.fields",
      field("Claimed class", claimed),
      field(
        "Replicates",
        input("replicates", { type: "number", min: 1, max: 20, required: true, value: last.replicates }),
      ),
    ),
    submit("Start measuring", "play", "primary large"),
  );
  element.addEventListener("keydown", enterGoesOn);
  return element;
}

const COLUMNS = [
  ["Time", (sample) => h("span.muted", time(sample.created_at))],
  [
    "Sample",
    (sample) =>
      h(
        "div.row.name",
        h("a", { href: to.sample(sample.id) }, sample.sample),
        checkTag(sample),
        simulated(sample),
      ),
  ],
  ["Lot", ({ lot }) => lot && h("a", { href: to.samples({ lot }) }, lot)],
  ["Claimed", (sample) => sample.claimed],
  ["Verdict", (sample) => h("div.row", badge(sampleVerdict(sample)), sample.override && tag("Overridden"))],
];

export async function samplesPage({ signal, query }) {
  const wanted = { sample: query.sample, lot: query.lot };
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
  const list = slot(({ samples }) => (samples.length ? table(COLUMNS, samples) : empty("sample", ...none)));
  const pages = slot((next) => pager(to.samples, query, next));
  const refresh = async () => {
    const page = await get("/samples", { ...wanted, before: query.before, limit: 20 });
    list.show(page);
    pages.show(page.next);
  };
  const [known] = await Promise.all([may("operator") && sources(), every(signal, POLL_MS, refresh)]);
  const chosen =
    (query.sample && `Samples named ${query.sample}`) || (query.lot && `Samples of lot ${query.lot}`);
  const title = chosen ? [chosen, linkButton("Show all", to.samples())] : "Recent samples";
  const recent = h("div.page", card(title, list), pages);
  return [
    heading("Samples", { actions: download("Samples CSV", url("/exports/samples.csv", wanted)) }),
    known ? h("div.split.narrow-first", card("New sample", newSample(known, query.sample)), recent) : recent,
  ];
}
