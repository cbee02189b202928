import { get, path, send } from "../api.js";
import { h, slot } from "../dom.js";
import { go, to } from "../links.js";
import { every, refresher } from "../polling.js";
import { may } from "../session.js";
import { choosingStep } from "../standards/choosing.js";
import { effectStep } from "../standards/effect.js";
import { measuringStep } from "../standards/measuring.js";
import { beginCard, earlierCard, inForceCard } from "../standards/standing.js";
import { ask, button, linkButton } from "../ui/forms.js";
import { holdNotice, isCamera, manifestOf } from "../ui/instruments.js";
import { heading, notice, tabs } from "../ui/layout.js";

const POLL_MS = 1000;
const STEPS = new Map([
  ["choose", ["1. Choose", choosingStep]],
  ["measure", ["2. Measure", measuringStep]],
  ["effect", ["3. Effect", effectStep]],
]);

function notices(instrument, { problem, in_force: own, model_version: version }) {
  const remedy = own
    ? " Standardise afresh or, if the active version was trained on this instrument, undo."
    : "";
  return [
    problem && notice(version ? "warn" : "bad", problem + remedy),
    version &&
      isCamera(instrument) &&
      instrument.model_version !== version &&
      notice(
        "warn",
        `The run that is under way keeps version ${instrument.model_version}. Stop and start it.`,
      ),
    holdNotice(instrument),
    instrument.open_sample &&
      notice("info", "A sample is open here.", linkButton("Open sample", to.sample(instrument.open_sample))),
  ];
}

function turnNotice({ route, instrument, act }, turn) {
  if (!turn) return null;
  const what = turn.sample
    ? `Measure ${turn.sample} on ${instrument.id} now.`
    : `Exports of ${instrument.id} that name a standard count for it.`;
  const stop =
    may("operator") && button("Stop", () => act(send("DELETE", `${route}/measuring`)), { symbol: "stop" });
  return notice("info", `${what} No sample can be opened on it meanwhile.`, stop);
}

function stepBar({ route, instrument: { id } }, name) {
  const names = [...STEPS.keys()];
  const next = names[names.indexOf(name) + 1];
  const question = {
    title: "Discard this draft",
    about: "What was measured stays stored, and the instrument stays as it is.",
    confirm: "Discard",
  };
  const discard = () => send("DELETE", route).then(() => go(to.standards(id)));
  return h(
    "div.row.ends",
    tabs(
      "Steps",
      names.map((step) => [STEPS.get(step)[0], to.standards(id, { step }), step === name]),
    ),
    h(
      "div.row",
      may("manager") && button("Discard", () => ask(question, discard), { kind: "quiet" }),
      next && linkButton("Next", to.standards(id, { step: next })),
    ),
  );
}

export async function standardsPage({ signal, query, ids: [id] }) {
  const load = () =>
    Promise.all([get(path`/instruments/${id}`), get(path`/instruments/${id}/standardisation`)]);
  const [instrument, first] = await load();
  const { draft } = first;
  const manifest = draft && (await manifestOf({ model: first.model, model_version: first.active_version }));
  const begun = draft?.standards.some(({ results }) => results.length) ? "measure" : "choose";
  const name = STEPS.has(query.step) ? query.step : begun;
  const act = (request) => request.then(refresh);
  const step = manifest && { signal, route: path`/standardisations/${draft.id}`, instrument, manifest, act };
  const work = step && STEPS.get(name)[1](step, first);
  const top = slot(notices);
  const turn = slot((measuring) => turnNotice(step, measuring));
  const rest = slot((now) => [inForceCard(now), !now.draft && beginCard(now), earlierCard(now)]);
  let drawing;
  const refresh = refresher(load, ([{ hold, overdue, open_sample, model_version, kind }, now]) => {
    // Somebody else has begun or ended the draft.
    if (now.draft?.id !== draft?.id) return signal.aborted || document.querySelector("dialog") || go();
    top.show({ id, hold, overdue, open_sample, model_version, kind }, { ...now, draft: null });
    rest.show({ ...now, draft: Boolean(draft) });
    if (!work) return;
    turn.show(now.draft.measuring);
    drawing = work.show(now.draft, now.active_version);
  });
  await every(signal, POLL_MS, () => refresh().then(() => drawing));
  const actions = [
    linkButton("Instrument", to.instrument(id)),
    linkButton("Audit trail", to.audit({ subject: id })),
  ];
  return [
    heading(`Standards of ${id}`, { actions }),
    top,
    work && [stepBar(step, name), turn, work.content],
    rest,
  ];
}
