import { get, path, post } from "../api.js";
import { h, slot } from "../dom.js";
import * as format from "../format.js";
import { every, refresher } from "../polling.js";
import { may } from "../session.js";
import { ask, button, field, input, reasonField } from "../ui/forms.js";
import { age, card, empty, facts, figures, heading, notice } from "../ui/layout.js";
import { state, tag } from "../ui/marks.js";
import { announce, complain } from "../ui/toasts.js";

const POLL_MS = 2000;
const STATES = { ok: ["good", "OK"], failing: ["bad", "Failing"], paused: ["warn", "Paused"] };
const KINDS = { webhook: "Webhook", mqtt: "MQTT", folder: "Folder" };

function outputCard(output, refresh) {
  const { name, next_event: next } = output;
  const route = path`/outputs/${name}`;
  const failing = output.status === "failing";
  const test = async () => {
    const { delivered, error } = await post(`${route}/test`);
    if (delivered) announce(`The test event reached ${name}.`);
    else complain(error);
  };
  const replay = () =>
    ask(
      {
        title: `Replay to ${name}`,
        about: "Events go out again with their first ids, and new ones wait behind them.",
        fields: [
          field("From", input("since", { type: "datetime-local", required: true }), "In your own time zone."),
          reasonField(false),
        ],
        confirm: "Replay",
      },
      async ({ since, reason }) => {
        await post(`${route}/replay`, { since: new Date(since).toISOString(), reason: reason || null });
        announce(`The replay to ${name} has begun.`);
        await refresh();
      },
    );
  const skip = () =>
    ask(
      {
        title: "Skip the oldest event",
        about: `${name} will not get the ${next.type} of ${format.moment(next.created_at)}. Skip it only if the receiver refuses this one event.`,
        fields: [reasonField()],
        confirm: "Skip",
      },
      async ({ reason }) => {
        await post(`${route}/skip`, { event: next.id, reason });
        await refresh();
      },
    );
  return card(
    [h("span.row", name, tag(KINDS[output.kind])), state(...STATES[output.status])],
    failing && notice("bad", `${output.last_error} It keeps trying, and events wait.`),
    output.status === "paused" && notice("warn", output.last_error),
    figures(
      ["Backlog", format.whole(output.backlog)],
      ["Last sent", output.last_sent_at ? age(output.last_sent_at) : "Never"],
      ["Oldest waiting", next && age(next.created_at)],
      ["Failing since", failing && age(output.failing_since)],
    ),
    facts(
      ["Sends to", output.target],
      ["Events", output.types.join(", ")],
      [
        "Last error",
        !failing && output.last_error_at && [age(output.last_error_at), `: ${output.last_error}`],
      ],
    ),
    may("manager") &&
      h(
        "div.row",
        button("Send a test event", test),
        button("Replay", replay, { symbol: "again" }),
        failing && next && button("Skip one event", skip, { kind: "quiet" }),
      ),
  );
}

export async function outputsPage({ signal }) {
  const advice = ["Add an ", h("code", "[outputs.NAME]"), " table to ", h("code", "specsort.toml"), "."];
  const list = slot((outputs) =>
    outputs.length
      ? outputs.map((output) => outputCard(output, refresh))
      : card(null, empty("send", "No outputs", advice)),
  );
  const refresh = refresher(
    () => get("/outputs"),
    ({ outputs }) => list.show(outputs),
  );
  await every(signal, POLL_MS, refresh);
  return [
    heading("Outputs", { about: "Where results and verdicts are sent. They are set in the settings file." }),
    list,
  ];
}
