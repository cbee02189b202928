import { get, path, post, send } from "../api.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { to } from "../links.js";
import { every, refresher } from "../polling.js";
import { may } from "../session.js";
import { ask, button, field, input, reasonField, select } from "../ui/forms.js";
import { kindName, referenceAge } from "../ui/instruments.js";
import { age, card, empty, figures, heading, notice, table } from "../ui/layout.js";
import { badge, simulated, state, tag } from "../ui/marks.js";
import { daysLeft, spaceAlert } from "../ui/space.js";
import { complain } from "../ui/toasts.js";

const POLL_MS = 2000;
const MODEL_STATES = {
  in_use: ["good", "In use"],
  next_run: ["warn", "Waits for the next run", "history"],
  unnamed: ["warn", "No instrument uses it"],
  unsuited: ["bad", "Does not suit the instrument"],
  pending: ["info", "Not yet fetched", "history"],
  failed: ["bad", "Failed"],
};

function instruments(box) {
  // What a silent box last said of an instrument may no longer be true.
  const status = ({ id, status, message }) =>
    box.status === "online"
      ? h(
          "div.row",
          badge(status),
          box.on_hold.includes(id) && badge("on_hold"),
          message && h("small", message),
        )
      : h("span.muted", "Not known");
  const links = ({ id }) =>
    h(
      "div.row",
      h("a", { href: to.instrument(`${box.name}/${id}`) }, "Drift"),
      h("a", { href: to.checks(`${box.name}/${id}`) }, "Checks"),
    );
  const columns = [
    [
      "Instrument",
      (one) =>
        h(
          "div.row",
          h("a", { href: to.history({ instrument: `${box.name}/${one.id}` }) }, one.id),
          h("small", kindName(one)),
          simulated(one),
        ),
    ],
    ["State", (one) => h("div.row", status(one), links(one))],
    [
      "Model",
      (one) =>
        h(
          "div.row",
          format.modelName(one.model, one.model_version),
          one.own_model && tag("The box's own"),
          one.standardised && tag("Standardised"),
        ),
    ],
    ["Reference", referenceAge, "optional"],
  ];
  return box.instruments.length > 0 && table(columns, box.instruments);
}

function boxCard(box, refresh) {
  const route = path`/boxes/${box.name}`;
  const change = async (request) => {
    await request;
    await refresh();
  };
  const assign = async () => {
    // NAME@BOX is the hub's copy of a box's own model, kept for recomputing.
    const names = (await get("/models")).models.map(({ name }) => name).filter((name) => !name.includes("@"));
    if (!names.length) return complain("The hub has no model to assign. Train or add one first.");
    const fields = [
      field("Model", select("model", names, null, { required: true })),
      field(
        "Version",
        input("version", { type: "number", min: 1 }),
        "Leave it empty to follow the hub's active version.",
      ),
      reasonField(false),
    ];
    ask({ title: `Assign a model to ${box.name}`, fields, confirm: "Assign" }, ({ model, version, reason }) =>
      change(
        send("PUT", route + path`/models/${model}`, {
          version: Number(version) || null,
          reason: reason || null,
        }),
      ),
    );
  };
  const withdraw = (name) => () =>
    ask(
      {
        title: `Stop sending ${name} to ${box.name}`,
        about: "The box keeps the version that it has.",
        confirm: "Unassign",
      },
      () => change(send("DELETE", route + path`/models/${name}`)),
    );
  const models = [
    [
      "Assigned model",
      (model) => h("a", { href: to.model(model.name) }, format.modelName(model.name, model.version)),
    ],
    ["Version", (model) => (model.pinned ? "Pinned" : "Follows the hub")],
    [
      "On the box",
      (model) =>
        h(
          "div.row",
          state(...MODEL_STATES[model.use ?? model.state]),
          model.message && h("small", model.message),
        ),
    ],
    may("manager") && ["", (model) => button("Unassign", withdraw(model.name), { kind: "quiet" }), "number"],
  ];
  const retry = may("manager") && button("Send again", () => change(post(`${route}/retry`)));
  const reasons = [...new Set(box.refusals.map(({ reason }) => reason))].join(" ");
  return card(
    [h("span.row", box.name, badge(box.status)), may("manager") && button("Assign a model", assign)],
    figures(
      ["Last contact", box.last_contact ? age(box.last_contact) : "Never"],
      [
        box.status === "offline" ? "Backlog at last contact" : "Backlog",
        box.backlog != null && format.whole(box.backlog),
      ],
      ["Oldest waiting", box.oldest_waiting && age(box.oldest_waiting)],
      ["Free space", box.disk && format.bytes(box.disk.free_bytes)],
      ["Days left", box.disk && daysLeft(box.disk.days_left)],
      ["Release", box.release],
    ),
    box.disk && spaceAlert(box.disk),
    box.refused > 0 &&
      notice(
        "warn",
        `The hub refused ${format.count(box.refused, "record")}; the box still holds them. ${reasons}`,
        retry,
      ),
    instruments(box),
    box.models.length > 0 && table(models, box.models),
  );
}

export async function boxesPage({ signal }) {
  const advice = [
    "Make a key for one with ",
    h("code", "specsort keys create NAME --role edge"),
    ", and give it to the box as ",
    h("code", "hub_key"),
    ".",
  ];
  const list = slot((boxes) =>
    boxes.length
      ? boxes.map((box) => boxCard(box, refresh))
      : card(null, empty("box", "No edge boxes", advice)),
  );
  const refresh = refresher(
    () => get("/boxes"),
    ({ boxes }) => list.show(boxes),
  );
  await every(signal, POLL_MS, refresh);
  return [
    heading("Edge boxes", { about: "Each box works by itself, and forwards its records to this hub." }),
    list,
  ];
}
