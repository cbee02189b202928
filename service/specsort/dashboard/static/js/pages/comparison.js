import { get, path } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { activateButton, cautions } from "../ui/activation.js";
import { linkButton } from "../ui/forms.js";
import { card, empty, figures, heading, notice, table } from "../ui/layout.js";
import { outcome } from "../ui/marks.js";
import { shiftsCard } from "../ui/quantities.js";
import { resultName } from "../ui/results.js";

export async function comparisonPage({ ids: [name, number] }) {
  const found = await get(path`/models/${name}/versions/${number}/comparison`);
  const model = await get(path`/models/${name}`);
  const { version, active_version: active, labelled } = found;
  const [before, after] = [`v${active} (active)`, `v${version}`];
  const title = heading(`${name}: v${version} against v${active}`, {
    about: "Both versions judge the latest stored spectra. Nothing is changed.",
    actions: [
      linkButton("All versions", to.model(name)),
      version !== active && activateButton(model, version, "primary"),
    ],
  });
  const gained = [...found.new_classes, ...found.new_quantities];
  const classes = [
    cautions(model, version),
    gained.length > 0 && notice("info", `New in version ${version}: ${gained.join(", ")}.`),
  ];
  if (!found.spectra)
    return [
      title,
      classes,
      card(
        null,
        empty("spectrum", "No stored spectra to compare on", "Measure or upload some with this model first."),
      ),
    ];

  const score = (side) => `${format.whole(side.right)} right, ${format.whole(side.wrong)} wrong`;
  const tally = (side) => (each) => format.whole(Object.hasOwn(side, each) ? side[each] : 0);
  const outcomes = [...new Set([...Object.keys(found.active), ...Object.keys(found.candidate)])];
  const change = [
    [before, (each) => outcome(each.from)],
    [after, (each) => h("strong", outcome(each.to))],
  ];
  const sample = ["Sample", (each) => h("a", { href: to.result(each.result_id) }, resultName(each))];
  return [
    title,
    classes,
    card(
      null,
      figures(
        ["Spectra", format.whole(found.spectra)],
        [
          found.quantities.length ? "Classes or verdicts that change" : "Answers that change",
          `${format.whole(found.changed)} (${format.percent(found.changed / found.spectra)})`,
        ],
        labelled && [`Labelled, with ${before}`, score(labelled.active)],
        labelled && [`Labelled, with ${after}`, score(labelled.candidate)],
      ),
      labelled && h("small", "A version does better on spectra that it was trained on than on new ones."),
    ),
    shiftsCard(found),
    h(
      "div.columns",
      card(
        "Answers",
        table(
          [
            ["Answer", outcome],
            [before, tally(found.active), "number"],
            [after, tally(found.candidate), "number"],
          ],
          outcomes,
        ),
      ),
      card(
        "Changes",
        found.changed
          ? table([...change, ["Spectra", (each) => format.whole(each.count), "number"]], found.changes)
          : found.quantities.length
            ? empty("good", "No class or verdict changes", "Only the values may differ.")
            : empty("good", "No answer changes", "The two versions agree on every spectrum."),
      ),
    ),
    found.examples.length > 0 &&
      card("Spectra whose answer changes", table([sample, ...change], found.examples)),
  ];
}
