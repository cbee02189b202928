// The standards in force on an instrument, and the ways to begin new ones.

import { path, post, url } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { may } from "../session.js";
import { folded } from "../ui/folded.js";
import { ask, button, download, linkButton, reasonField } from "../ui/forms.js";
import { modelLink } from "../ui/instruments.js";
import { card, facts, table, time } from "../ui/layout.js";
import { announce } from "../ui/toasts.js";
import { idColumn, known } from "./shared.js";

const signed = ({ at, by, reason }) => [time(at), ` by ${by}: ${reason}`];

const begin = (id, wanted, step) => async () => {
  await post(path`/instruments/${id}/standardisations`, wanted);
  go(to.standards(id, { step }));
};

function undoButton({ instrument, in_force: { id }, earlier }) {
  const back = earlier.find(({ state }) => state === "accepted");
  const then = back ? `the standards of ${format.moment(back.accepted.at)}` : "its model as that was trained";
  const question = {
    title: `Undo the standardisation of ${instrument}`,
    about: `It goes back to ${then}. Stored results stay as they are.`,
    fields: reasonField(),
    confirm: "Undo",
  };
  const task = async ({ reason }) => {
    await post(path`/standardisations/${id}/undo`, { reason });
    announce("The standardisation is undone.");
    go();
  };
  return button("Undo", () => ask(question, task), { symbol: "again" });
}

export function inForceCard(standing) {
  const { instrument, model, model_version: version, moved_from: parent, in_force: own, draft } = standing;
  if (!own) return null;
  const judge = version
    ? [modelLink(standing), parent ? `: version ${parent}, moved` : ", which needs no moving"]
    : "Nothing";
  const measured = own.standards.filter(({ results }) => results.length);
  const results = (standard) =>
    standard.results.map(({ id, created_at: at }) => h("div", h("a", { href: to.result(id) }, time(at))));
  return card(
    "In force",
    facts(
      ["Judged by", h("span", judge)],
      [
        "Standards",
        `${measured.length}, ${own.paired ? "measured on both instruments" : "of known class or value"}`,
      ],
      ["Accepted", h("span", signed(own.accepted))],
    ),
    h("small", "A version that becomes active is moved with the same standards, without measuring again."),
    h(
      "div.row",
      parent &&
        !standing.problem &&
        linkButton("Report", url(path`/standardisations/${own.id}/report`), null, { target: "_blank" }),
      parent && download("Model file", url(path`/models/${model}/versions/${version}`)),
      may("manager") && [
        !draft && button("Change the standards", begin(instrument, { source: own.id }, "measure")),
        undoButton(standing),
      ],
    ),
    folded("The standards", table([idColumn, ["Known", known], ["Measured", results]], measured)),
  );
}

export function beginCard({ instrument, model, active_version: active, in_force: own }) {
  if (!active) return null;
  const way = (title, about, paired) =>
    h(
      "div.stack",
      h("strong", title),
      h("p.muted", about),
      may("manager") &&
        h(
          "div.row",
          button(paired ? "Start with pairs" : "Start with known samples", begin(instrument, { paired })),
        ),
    );
  return card(
    own ? "Standardise afresh" : `Move ${model} to ${instrument}`,
    !own &&
      h(
        "p",
        "No two instruments agree, and material changes with the season. A few standards teach the model the " +
          `difference. ${may("manager") ? "Nothing changes until you accept." : "A manager can begin."}`,
      ),
    h(
      "div.columns",
      way(
        "The same samples on both instruments",
        "The most exact way. It needs their spectra from the instrument that the model was trained on.",
        true,
      ),
      way(
        "Samples of known class or value",
        "Measured here alone: for a new season, or when the first instrument is gone.",
        false,
      ),
    ),
  );
}

export function earlierCard({ instrument, earlier, draft }) {
  const again = ({ id }) =>
    button("Start from these", begin(instrument, { source: id }, "effect"), { kind: "quiet" });
  const columns = [
    ["Accepted", ({ accepted }) => signed(accepted)],
    ["Ended", ({ undone }) => (undone ? ["Undone ", signed(undone)] : "Replaced")],
    may("manager") && !draft && ["", again, "number"],
  ];
  return earlier.length > 0 && card("Earlier", table(columns, earlier));
}
