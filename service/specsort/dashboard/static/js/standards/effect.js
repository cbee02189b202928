import { get, post, url } from "../api.js";
import { gapChart } from "../charts/gaps.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { may } from "../session.js";
import { rounded, withUnit } from "../ui/amounts.js";
import { ask, button, linkButton, reasonField } from "../ui/forms.js";
import { card, notice, table } from "../ui/layout.js";
import { quantitiesOf } from "../ui/quantities.js";
import { announce } from "../ui/toasts.js";
import { answerOf, idColumn } from "./shared.js";

function summary({ manifest }, { transfer: { before, after }, recent }) {
  const share = (title, key) =>
    after[key] != null && [title, format.percent(before[key]), format.percent(after[key])];
  const error = ({ name, unit }) => {
    const both = [before, after].map(({ errors }) => errors[name]);
    return (
      both[1] != null && [`Error of ${name}`, ...both.map((each) => withUnit(rounded(each, both[1]), unit))]
    );
  };
  const rows = [
    share("Standards with an answer", "share_answered"),
    share("Standards with a label", "share_labelled"),
    manifest.classes.length > 1 && share("Nearest to the right class", "share_agreeing"),
    ...quantitiesOf(manifest).map(error),
    recent.spectra > 0 && [
      `Unknown among the latest ${format.count(recent.spectra, "other spectrum", "other spectra")}`,
      recent.unknown_before,
      recent.unknown_after,
    ],
  ];
  const columns = [
    ["Figure", (row) => row[0]],
    ["Before", (row) => row[1], "number"],
    ["After", (row) => h("strong", row[2]), "number"],
  ];
  return table(columns, rows.filter(Boolean));
}

function acceptButton({ route, instrument: { id } }, { model, version, sha256 }) {
  const question = {
    title: `Standardise ${id}`,
    about:
      `From now on ${format.modelName(model, version)} judges ${id} as these standards move it, and so will ` +
      "later versions. Other instruments and stored results stay as they are.",
    fields: reasonField(),
    confirm: "Accept",
  };
  const task = async ({ reason }) => {
    await post(`${route}/accept`, { reason, sha256 });
    announce(`${id} is standardised.`);
    go(to.standards(id));
  };
  return may("manager") && button("Accept", () => ask(question, task), { kind: "primary", symbol: "good" });
}

function shown(step, effect, { standards }) {
  const { paired, standards: used } = effect.transfer;
  const unused = standards.map(({ sample }) => sample).filter((sample) => !used.includes(sample));
  const report = linkButton("Report", url(`${step.route}/report`), null, { target: "_blank" });
  const columns = [
    idColumn,
    paired && ["First instrument", ({ original }) => answerOf(original)],
    ["Before", ({ before }) => answerOf(before), paired && "optional"],
    ["After", ({ after }) => answerOf(after)],
  ];
  return [
    unused.length > 0 &&
      notice(
        "warn",
        `Not used, as they lack a usable spectrum or do not match the rest: ${unused.join(", ")}.`,
      ),
    card(
      [
        `${format.modelName(effect.model, effect.version)} on ${step.instrument.id}`,
        h("div.row", report, acceptButton(step, effect)),
      ],
      summary(step, effect),
      h("small", "Each standard is judged by a transfer that was made without it."),
    ),
    card("Spectra", gapChart(effect.curves, paired ? "Less the first instrument" : "Less the class mean")),
    card(
      "Answers",
      table(columns, effect.standards),
      h("small", "These standards made the transfer, so they flatter it. Go by the figures above."),
    ),
  ];
}

export function effectStep(step) {
  const content = h("div.slot");
  let wanted;
  const show = async (draft, version) => {
    const asked = JSON.stringify([draft.standards, version]);
    if (asked === wanted) return;
    const drawn = await get(`${step.route}/effect`).then(
      (effect) => shown(step, effect, draft),
      (error) => (error.passing ? Promise.reject(error) : notice("warn", error.message)),
    );
    wanted = asked;
    fill(content, drawn);
  };
  return { content, show };
}
