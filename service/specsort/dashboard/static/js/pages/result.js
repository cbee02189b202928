import { get, path, url } from "../api.js";
import { classStyle, marker } from "../charts/chart.js";
import { scoreChart } from "../charts/scores.js";
import { descends, differenceChart, spectrumChart } from "../charts/spectrum.js";
import { fill, h } from "../dom.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { button, download, linkButton } from "../ui/forms.js";
import { modelLink } from "../ui/instruments.js";
import { labelButton, labelsOf } from "../ui/labelling.js";
import { card, facts, figures, heading, meter, notice, table } from "../ui/layout.js";
import { answer, checkTag, HOLD_CAUSES, resultLook, simulated, tag } from "../ui/marks.js";
import { valuesCard } from "../ui/quantities.js";
import { resultName, resultTable } from "../ui/results.js";

function verdict(result) {
  const { hold, held, label, nearest } = result;
  const sentence = held
    ? `Held because ${HOLD_CAUSES[hold.cause]}. Its ${result.quantities ? "answer" : "class"} is given once the hold is released.`
    : (result.reason ?? "Classified.");
  const panel = answer(resultLook(result), h("p", sentence));
  panel.append(
    figures(
      ["Nearest class", label == null && nearest],
      ["Confidence", result.confidence != null && format.percent(result.confidence)],
      [
        "Fit to that class",
        result.conformity?.[nearest] != null && format.percent(result.conformity[nearest]),
      ],
      ["Gate score (limit 1)", result.gate_score != null && format.score(result.gate_score)],
    ),
  );
  const released = hold?.released;
  return [
    panel,
    released &&
      notice(
        "info",
        `Held because ${HOLD_CAUSES[hold.cause]}; released by ${released.by} on ${format.moment(released.at)}: ${released.reason}`,
      ),
  ];
}

function memberships({ membership, conformity, min_conformity, typicality, noise }, classes) {
  const share = (values) => (name) => meter(values[name], format.fixed(values[name], 3));
  const columns = [
    ["Class", (name) => h("span.named", marker(classStyle(classes.indexOf(name))), name)],
    classes.length > 1 && ["Membership", share(membership)],
    conformity && ["Fit", (name) => meter(conformity[name])],
    conformity && ["Needed", (name) => format.percent(min_conformity[name]), "number"],
    typicality && ["Typicality", share(typicality)],
  ];
  const about = [
    classes.length > 1 && "Membership compares the classes with each other. ",
    conformity && "Fit is the share of a class's own samples that fit it worse than this spectrum. ",
    typicality && "Typicality is the clustering method's own measure of fit.",
  ];
  return card(
    conformity ? "Fit to each class" : "Memberships",
    table(columns, classes),
    h("small", about, noise != null && ` Noise cluster: ${format.fixed(noise, 3)}.`),
  );
}

function misfits({ misfits, x_unit }) {
  const unit = format.xUnit(x_unit);
  const range = ({ from, to }) =>
    (descends(x_unit) ? [to, from] : [from, to]).map((x) => format.fixed(x, 0)).join(" – ");
  const columns = [
    ["Range", (band) => `${range(band)} ${unit}`],
    ["Worst at", (band) => `${format.fixed(band.peak, 0)} ${unit}`],
    [
      "Against training",
      ({ deviations }) =>
        `${format.fixed(Math.abs(deviations), 1)} SD ${deviations > 0 ? "higher" : "lower"}`,
    ],
  ];
  return card("Bands that did not fit", table(columns, misfits));
}

function recomputation({ same, source, differences, note }) {
  const from = source === "original" ? "the original file" : "the stored values";
  return same
    ? notice(
        "good",
        `Recomputed from ${from} with the same model version: the answer is the same. ${note ?? ""}`,
      )
    : notice("bad", `Recomputed from ${from}, the answer differs: ${differences.join("; ")}`);
}

function record(result, spectrum, labels, { values, original }, moved) {
  const { model, model_version: version, capture_id: capture } = result;
  const outcome = h("div.slot", { role: "status" });
  const recompute = async () =>
    fill(outcome, recomputation(await get(path`/results/${result.id}/recomputation`)));
  const { file, measured_at: measured } = spectrum.metadata;
  return card(
    "Record",
    h(
      "div.columns.wide-gap",
      facts(
        ["Stored", format.moment(result.created_at)],
        ["Measured", measured?.replace("T", " ")],
        ["Instrument", result.instrument ?? "Upload"],
        ["File", file],
        ["Lot", result.lot],
        ["Claimed class", result.claimed],
      ),
      facts(
        [
          "Model",
          h("span", modelLink(result), moved && `: version ${moved.moved_from}, moved to ${moved.moved_to}`),
        ],
        ["Points", spectrum.x && format.whole(spectrum.x.length)],
        ["Capture", capture && !result.box && h("a", { href: to.capture(capture) }, "Open")],
        ["Label", labels.join(", ") || null],
        ["Spectrum archived in", values.archive && h("code.breakable", values.archive)],
        ["Original archived in", original.archive && h("code.breakable", original.archive)],
        ["Result id", h("code.breakable", result.id)],
      ),
    ),
    h(
      "div.row",
      !original.problem && download("Original file", url(path`/spectra/${result.spectrum_id}/original`)),
      version && [
        download("Model file", url(path`/models/${model}/versions/${version}`)),
        !values.problem && button("Recompute", recompute, { symbol: "again" }),
      ],
    ),
    original.problem && original.place !== "none" && notice("warn", `No original file: ${original.problem}`),
    outcome,
  );
}

export async function resultPage({ ids: [id] }) {
  const result = await get(path`/results/${id}`);
  const places = await get(path`/spectra/${result.spectrum_id}/whereabouts`);
  const { problem } = places.values;
  const [spectrum, labels, picture] = await Promise.all([
    problem ? { metadata: {}, results: [] } : get(path`/spectra/${result.spectrum_id}`),
    labelsOf(result.spectrum_id),
    !problem &&
      (result.nearest != null || (result.quantities && result.gate_score != null)) &&
      get(path`/results/${id}/explanation`),
  ]);

  const model = result.model_version && (await get(path`/models/${result.model}`));
  const moved = model?.moved.find(({ version }) => version === result.model_version);
  const classes = picture && Object.keys(picture.training);
  const unfit = result.verdict === "unknown" && picture?.misfits?.length > 0;
  const shown = picture?.band
    ? { ...picture, y: picture.spectrum, misfits: unfit ? picture.misfits : [] }
    : spectrum;
  const others = spectrum.results.filter((other) => other.id !== id);
  const actions = [
    result.sample_id && linkButton("Open sample", to.sample(result.sample_id), "sample"),
    labelButton(() => [result], "Label", go),
  ];
  return [
    heading(resultName(result), {
      marks: [
        checkTag(result),
        result.standard && tag("Standard"),
        result.job && tag("Reclassified"),
        simulated(result),
      ],
      actions,
    }),
    verdict(result),
    valuesCard(result),
    problem
      ? card("Spectrum", notice("warn", problem))
      : card(
          [
            "Spectrum",
            h(
              "small",
              picture?.band ? "Corrected for offset and scale. " : "As stored. ",
              "Drag to zoom; double-click to return.",
            ),
          ],
          spectrumChart(shown),
          picture?.band && differenceChart(shown),
        ),
    unfit && misfits(picture),
    picture?.position &&
      result.nearest != null &&
      h(
        "div.columns",
        memberships(result, classes),
        classes.length > 1 && card("Score plot", scoreChart(classes, picture.training, picture.position)),
      ),
    record(result, spectrum, labels, places, moved),
    others.length > 0 &&
      card(
        "Other results of this spectrum",
        resultTable(others, "time", "sample", "verdict", "class", "model"),
      ),
  ];
}
