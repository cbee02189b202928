import { get, path, post, postOnce, url } from "../api.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { every, refresher } from "../polling.js";
import { may } from "../session.js";
import { dropzone, formWith } from "../ui/dropzone.js";
import { ask, button, field, linkButton, reasonField, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { simulateField } from "../ui/instruments.js";
import { card, empty, facts, heading, meter, notice, table, time } from "../ui/layout.js";
import { amountsCard } from "../ui/limits.js";
import { answer, checkTag, look, sampleVerdict, simulated } from "../ui/marks.js";
import { resultTable } from "../ui/results.js";
import { complain } from "../ui/toasts.js";

const POLL_MS = 1000;
const VERDICTS = ["conforms", "does_not_conform", "inconclusive"];

function replicateLook({ held, label, verdict }, claimed, hasLimits) {
  if (held) return look("on_hold");
  // No tick where the amounts may still fail it.
  if (claimed === null || (hasLimits && label === claimed)) return look(verdict);
  if (label === claimed) return look("conforms");
  return look(["classified", "unknown"].includes(verdict) ? "does_not_conform" : "inconclusive");
}

function progress({ replicates, planned, claimed, quantities }) {
  const hasLimits = Object.values(quantities).some(({ required }) => required);
  const pip = (_, index) => {
    const { tone, symbol } = replicates[index]
      ? replicateLook(replicates[index], claimed, hasLimits)
      : { tone: "due" };
    return h(`span.pip.${tone}`, symbol && icon(symbol));
  };
  return h(
    "div.row.pips",
    Array.from({ length: planned }, pip),
    h("span", `${replicates.length} of ${format.count(planned, "replicate")}`),
  );
}

function question({ claimed, quantities }) {
  const amounts = Object.entries(quantities).map(([name, { required }]) => required && `${name} ${required}`);
  return `Is ${[claimed && `it ${claimed}`, ...amounts].filter(Boolean).join(", and ")}?`;
}

function verdict(sample) {
  const { override, measured } = sample;
  const overridden =
    override &&
    notice(
      "info",
      `${override.by} set the verdict on ${format.moment(override.at)}: ${override.reason} (measured: ${look(measured ?? "nothing").text.toLowerCase()}).`,
    );
  return [
    answer(
      look(sampleVerdict(sample)),
      h("p", sample.state === "open" ? question(sample) : sample.reason),
      progress(sample),
    ),
    overridden,
    sample.held &&
      notice(
        "warn",
        `The results of ${sample.instrument} are on hold.`,
        linkButton("Open checks", to.checks(sample.instrument)),
      ),
    sample.warnings.map((warning) => notice("warn", warning)),
  ];
}

/** Whether this user may attach and detach. A box's sample is changed on the box. */
function mayChange({ state, check, override, box }) {
  if (state === "cancelled" || box || (check && state !== "open")) return false;
  return may(override || ["complete", "closed"].includes(state) ? "manager" : "operator");
}

function leftOut(sample, change) {
  const rows = [...sample.detached, ...sample.skipped.toReversed()];
  const name = ({ result_id, file_name }) =>
    h("a", { href: to.result(result_id) }, file_name ?? "A spectrum");
  const attach = ({ attachable, result_id }) =>
    attachable ? button("Attach", () => change(result_id, "attach")) : "";
  const columns = [
    ["Measurement", name, "breakable"],
    ["Why", ({ by, reason }) => (by ? `Detached by ${by}: ${reason}` : reason), "breakable"],
    mayChange(sample) && ["", attach],
  ];
  return rows.length > 0 && card("Not counted", table(columns, rows));
}

function origins(sample, change) {
  const number = (result) => sample.replicates.indexOf(result) + 1;
  const detach = (result) =>
    ask(
      {
        title: `Detach replicate ${number(result)}`,
        about: "It is kept, and named in the report, but no longer counts for this sample.",
        fields: reasonField(),
        confirm: "Detach",
      },
      (given) => change(result.id, "detach", given),
    );
  const who = ({ measured_by, attached_by }) => [
    measured_by,
    attached_by && h("div", h("small", `attached by ${attached_by}`)),
  ];
  const columns = [
    ["Replicate", number],
    sample.replicates.some(({ file_name }) => file_name) && [
      "File",
      (result) => result.file_name,
      "breakable",
    ],
    ["Measured by", who],
    mayChange(sample) && ["", (result) => button("Detach", () => detach(result))],
  ];
  return card("Where they came from", table(columns, sample.replicates));
}

function replicates(sample, change) {
  const { replicates, claimed, spread } = sample;
  if (!replicates.length)
    return card(
      "Replicates",
      empty("spectrum", "Nothing measured yet", "Each replicate appears here with its own answer."),
    );
  const number = [
    "Replicate",
    (result) => h("a", { href: to.result(result.id) }, `Replicate ${replicates.indexOf(result) + 1}`),
  ];
  // A substitute can have a membership of 1. A version 1 model gives no fit.
  const [field, title] = spread.conformity
    ? ["conformity", `Fit to ${claimed}`]
    : ["membership", `Membership of ${claimed}`];
  const likeness = [title, (result) => meter(result[field]?.[claimed]), "optional"];
  const gate = ["Gate score", (result) => format.score(result.gate_score), "number"];
  const measures = [
    ...(claimed === null
      ? []
      : [
          [title, spread[field]],
          ["Confidence", spread.confidence],
        ]),
    ["Gate score", spread.gate_score],
  ];
  const statistic = (title, key) => [title, ([, values]) => format.fixed(values?.[key], 3), "number"];
  const statistics = [
    statistic("Mean", "mean"),
    statistic("SD", "sd"),
    statistic("Lowest", "min"),
    statistic("Highest", "max"),
  ];
  return [
    card(
      "Replicates",
      resultTable(replicates, number, "verdict", "class", claimed !== null && likeness, gate),
    ),
    origins(sample, change),
    replicates.length > 1 && card("Spread", table([["Measure", ([name]) => name], ...statistics], measures)),
  ];
}

function measuring(signal, route, sample, instrument, refresh) {
  if (sample.box) return notice("info", `It is measured on the box ${sample.box}.`);
  if (sample.instrument === null) {
    const upload = async (files) => {
      for (const file of files)
        await post(`${route}/files`, formWith(file)).catch((error) => complain(error.message));
      await refresh();
    };
    return dropzone(signal, "Each spectrum becomes a replicate.", upload);
  }
  if (!instrument?.can_scan)
    return notice("info", [
      `Measure on ${sample.instrument} now, with the sample id `,
      h("strong", sample.sample),
      ". An export that may be another's is listed here, for you to attach.",
    ]);
  const scan = postOnce();
  const simulate = simulateField(instrument, sample.claimed);
  const measure = async () => {
    await scan(`${route}/scans`, simulate ? { simulate: simulate.querySelector("select").value } : {});
    await refresh();
  };
  return [
    button("Measure replicate", measure, { symbol: "play", kind: "primary large", "data-first": true }),
    simulate,
  ];
}

function decisions(route, sample, refresh) {
  const decide = (action) => async (given) => {
    await post(`${route}/${action}`, given);
    await refresh();
  };
  const cancel = () =>
    ask(
      {
        title: "Cancel this sample",
        about: "Its spectra are kept, but it gets no verdict.",
        fields: reasonField(),
        confirm: "Cancel sample",
      },
      decide("cancel"),
    );
  const finish = () =>
    ask(
      {
        title: "Finish early",
        about: `With ${sample.replicates.length} of ${sample.planned} replicates it cannot conform.`,
        confirm: "Finish",
      },
      decide("close"),
    );
  const override = () => {
    const fields = [
      field(
        "Verdict",
        select(
          "verdict",
          VERDICTS.map((name) => [name, look(name).text]),
          sample.verdict,
        ),
      ),
      reasonField(),
    ];
    ask(
      {
        title: "Override the verdict",
        about: "The measured verdict stays on record beside yours.",
        fields,
        confirm: "Override",
      },
      decide("override"),
    );
  };
  // A box's sample is decided on the box.
  if (sample.state === "cancelled" || sample.box) return null;
  const unfinished = ["open", "expired"].includes(sample.state) && !sample.override && may("operator");
  const deciding = sample.state !== "open" && !sample.check && may("manager");
  return [
    unfinished && !sample.check && sample.replicates.length > 0 && button("Finish early", finish),
    deciding && button("Override", override),
    (unfinished || deciding) && button("Cancel sample", cancel),
  ];
}

function record(sample) {
  const model = sample.replicates[0]?.model ?? sample.model;
  return facts(
    [sample.check ? "Known class" : "Claimed class", sample.claimed && h("strong", sample.claimed)],
    ["Lot", sample.lot && h("a", { href: to.samples({ lot: sample.lot }) }, sample.lot)],
    ["Reference", sample.reference],
    ["Instrument", sample.instrument],
    ["Model", h("a", { href: to.model(model) }, model)],
    ["Started", time(sample.created_at)],
    ["Opened by", sample.actor],
  );
}

export async function samplePage({ signal, ids: [id] }) {
  const route = path`/samples/${id}`;
  let sample;
  const top = slot(verdict);
  const change = async (result, action, given) => {
    await post(`${route}${path`/replicates/${result}/${action}`}`, given);
    await refresh();
  };
  const body = slot((now) => [amountsCard(now), leftOut(now, change), replicates(now, change)]);
  const actions = slot((now) => decisions(route, now, refresh));
  const classes = slot(
    (names) =>
      names.length > 0 && h("small", `The model knows ${names.join(", ")}. A close substitute can pass.`),
  );
  const step = slot((open) => {
    if (!may("operator")) return null;
    const next = sample.check
      ? linkButton("Back to checks", to.checks(sample.instrument), "check")
      : linkButton("Next sample", to.samples(), "sample");
    next.classList.add("large");
    return card(null, open ? measuring(signal, route, sample, instrument, refresh) : next);
  });
  const refresh = refresher(
    () => get(route),
    (now) => {
      const hadKeyboard = step.contains(document.activeElement) && sample?.state !== now.state;
      sample = now;
      top.show(now);
      body.show(now);
      actions.show(now);
      classes.show(now.classes);
      step.show(now.state === "open");
      if (hadKeyboard) step.querySelector("a")?.focus();
    },
  );
  const [first, { instruments }] = await Promise.all([get(route), get("/instruments")]);
  const instrument = instruments.find(({ id }) => id === first.instrument);
  await every(signal, POLL_MS, refresh);
  const marks = [checkTag(sample), simulated(sample)];
  const report = linkButton("Report", url(`${route}/report`), "print", { target: "_blank" });
  return [
    heading(sample.sample, { marks, actions: [actions, report] }),
    h("div.slot", { role: "status" }, top),
    h(
      "div.split.aside-first",
      h("div.page", body),
      h("div.page", step, card("Sample", record(sample), classes)),
    ),
  ];
}
