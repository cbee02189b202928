import { Problem, path, post } from "../api.js";
import * as format from "../format.js";
import { go, to } from "../links.js";
import { may } from "../session.js";
import { ask, button, reasonField } from "./forms.js";
import { notice } from "./layout.js";
import { quantityNames } from "./quantities.js";
import { announce } from "./toasts.js";

const manifestOf = (model, version) => model.versions.find((each) => each.version === version)?.manifest;

/** What speaks against putting a version in the active one's place. */
export function cautions(model, version) {
  const { classes, no_better_than_chance } = manifestOf(model, version);
  const active = manifestOf(model, model.active_version)?.classes ?? [];
  const dropped = active.filter((name) => !classes.includes(name));
  const given = quantityNames(manifestOf(model, version));
  const lost = quantityNames(manifestOf(model, model.active_version)).filter((name) => !given.includes(name));
  return [
    lost.length > 0 && notice("warn", `Version ${version} gives no value for ${lost.join(", ")}.`),
    dropped.length > 0 &&
      notice(
        "warn",
        `Version ${version} drops ${format.count(dropped.length, "class", "classes")} of version ` +
          `${model.active_version}: ${dropped.join(", ")}. It cannot name such samples, and may take them ` +
          "for another class. The accuracies of the two cannot be compared.",
      ),
    no_better_than_chance && notice("warn", `In validation, version ${version} did no better than chance.`),
  ];
}

function switchButton(model, action, version, question, look) {
  const { name } = model;
  const task = async ({ reason }) => {
    if (!reason) throw new Problem(422, { detail: "Give a reason." });
    await post(path`/models/${name}/${action}`, { version, reason });
    announce(`Version ${version} of ${name} is active.`);
    go(to.model(name));
  };
  const open = () => ask({ ...question, fields: [cautions(model, version), reasonField()] }, task);
  return may("manager") && button(question.confirm, open, look);
}

export const activateButton = (model, version, kind) =>
  switchButton(
    model,
    "activate",
    version,
    {
      title: `Activate version ${version} of ${model.name}`,
      about: "It judges every spectrum from now on. Stored results stay as they are.",
      confirm: "Activate",
    },
    { kind },
  );

export function rollBackButton(model) {
  const { name, active_version: active, previous_version: version } = model;
  const question = {
    title: `Roll back ${name} to version ${version}`,
    about: `Version ${version} takes over again from version ${active}. Stored results stay as they are.`,
    confirm: `Roll back to v${version}`,
  };
  return version && switchButton(model, "rollback", version, question, { symbol: "again" });
}
