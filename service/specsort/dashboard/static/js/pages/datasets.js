import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { to } from "../links.js";
import { may } from "../session.js";
import { dropzone, strays } from "../ui/dropzone.js";
import { card, empty, heading, table } from "../ui/layout.js";
import { nameFor, previewPanel } from "../ui/preview.js";
import { realClasses } from "../ui/references.js";
import { datasetSize } from "../ui/training.js";

const COLUMNS = [
  ["Data set", ({ name }) => h("a", { href: to.dataset(name) }, name), "breakable"],
  ["Size", datasetSize],
  [
    "Samples of each class",
    ({ classes }) =>
      realClasses(classes)
        .map(({ label, samples }) => `${label} (${samples})`)
        .join(", ") || null,
    "optional",
  ],
];

// It outlasts the page, so that Back finds it again.
let drop = null;

export async function datasetsPage({ signal, query }) {
  const { datasets } = await get("/datasets");
  const [open, archived] = [false, true].map((wanted) => datasets.filter((each) => each.archived === wanted));
  const panel = h("div.slot");
  const done = (ended) => {
    // Other files may have been dropped while these were being stored.
    if (ended !== drop) return;
    drop = null;
    fill(panel);
  };
  const names = open.map(({ name }) => name);
  const show = () => fill(panel, drop && previewPanel(drop, names, done));
  const take = (files) => {
    drop = { files, into: query.name, chosen: { name: query.name ?? nameFor(files) }, skip: [] };
    show();
    panel.firstChild.scrollIntoView({ block: "nearest" });
  };
  if (may("manager") && strays.length) take(strays.splice(0));
  else if (may("manager") && (!query.name || query.name === drop?.into)) show();
  const none = empty(
    "tag",
    "No data sets yet",
    "A manager drops labelled files here, labels stored spectra in the ",
    h("a", { href: to.history() }, "history"),
    ", or draws regions on a camera's capture.",
  );
  return [
    heading(query.name ? `Add files to ${query.name}` : "Data sets", {
      about:
        "Spectra with classes or reference values, to train on. They are no results, and stay out of the history.",
    }),
    may("manager") &&
      h(
        "div.intake",
        dropzone(
          signal,
          "A folder with a subfolder for each class, a zip, a table, or instrument files",
          take,
        ),
      ),
    panel,
    card(null, open.length ? table(COLUMNS, open) : none),
    archived.length > 0 && card("Archived", table(COLUMNS, archived)),
  ];
}
