import { path, post } from "../api.js";
import { go, to } from "../links.js";
import { may } from "../session.js";
import { ask, button, reasonField } from "./forms.js";
import { announce } from "./toasts.js";

function switchButton(name, action, body, question, look) {
  const task = async ({ reason }) => {
    const model = await post(path`/models/${name}/${action}`, { ...body, reason });
    announce(`Version ${model.active_version} of ${name} is active.`);
    go(to.model(name));
  };
  return (
    may("manager") && button(question.confirm, () => ask({ ...question, fields: reasonField() }, task), look)
  );
}

export const activateButton = (name, version, kind) =>
  switchButton(
    name,
    "activate",
    { version },
    {
      title: `Activate version ${version} of ${name}`,
      about: "It judges every spectrum from now on. Stored results stay as they are.",
      confirm: "Activate",
    },
    { kind },
  );

export const rollBackButton = (name) =>
  switchButton(
    name,
    "rollback",
    {},
    {
      title: `Roll back ${name}`,
      about: "The version that was active before takes over again.",
      confirm: "Roll back",
    },
    { symbol: "again" },
  );
