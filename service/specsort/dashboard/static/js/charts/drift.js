import * as format from "../format.js";
import { AREA, axis, chart, DASHES, LINE, rule, themed } from "./chart.js";

// A far-off period is drawn at this gate score, so that it does not flatten the others.
const CEILING = 3;
const Y_AXIS_WIDTH = 56;
const DAY_SECONDS = 86_400;

const seconds = (iso) => new Date(iso) / 1000;
const judge = (period) => format.modelName(period.model, period.model_version);
const curve = (colour) => ({
  stroke: () => themed(colour),
  width: 2,
  points: { show: true, size: 5, fill: () => themed(colour) },
});

function timeAxis(times) {
  const span = times.at(-1) - times[0];
  const written = (tick) => {
    const moment = format.moment(1000 * tick);
    if (span > 8 * DAY_SECONDS) return moment.slice(0, 10);
    return span > 600 ? moment.slice(5, 16) : moment.slice(11);
  };
  return axis(undefined, { size: 30, space: 100, values: (_, ticks) => ticks.map(written) });
}

/** `levels` are `[value, colour, dashes]`. Upright lines mark a change of model, and when it moved. */
function overTime({ periods, since, status }, { title, top, levels = [], ticks, text, ...more }, columns) {
  const times = periods.map(({ until }) => seconds(until));
  const changes = periods.filter((period, at) => at > 0 && judge(period) !== judge(periods[at - 1]));
  const moments = changes.map((period) => [seconds(period.since), "muted", [7, 5]]);
  const moved = status === "moved" && since;
  if (moved) moments.push([seconds(since), "warn", []]);
  const draw = (plot) => {
    for (const [level, ...look] of levels) rule(plot, "y", level, ...look);
    for (const [moment, ...look] of moments) if (moment >= times[0]) rule(plot, "x", moment, ...look);
  };
  return chart(
    {
      height: 190,
      scales: { y: { range: [0, top] } },
      axes: [timeAxis(times), axis(title, { size: Y_AXIS_WIDTH, ...ticks })],
      cursor: { y: false, drag: { x: false }, points: { show: false }, sync: { key: "drift" } },
      hooks: { draw: [draw] },
      describe: (at) => `${format.moment(periods[at].until)}, ${judge(periods[at])}: ${text(periods[at])}`,
      ...more,
      keys: !more.keys
        ? []
        : [
            ...more.keys,
            changes.length > 0 && [{ colour: "muted", shape: DASHES }, "Another model version"],
            moved && [{ colour: "warn", shape: LINE }, "Moved"],
          ],
    },
    [times, ...columns],
  );
}

export function unknownChart(drift) {
  const shares = drift.periods.map((period) => 100 * period.share_unknown);
  return overTime(
    drift,
    {
      label: "The share of unknown results over time",
      title: "Unknown (%)",
      top: 1.05 * Math.max(20, ...shares),
      series: [{}, curve("odd")],
      text: (period) =>
        `${format.percent(period.share_unknown)} of ${format.count(period.results, "result")}`,
    },
    [shares],
  );
}

export function fitChart(drift) {
  const columns = ["score_high", "score_low", "score"].map((name) =>
    drift.periods.map((period) => Math.min(period[name], CEILING)),
  );
  const edge = () => ({ stroke: () => `${themed("accent")}70`, width: 1, points: { show: false } });
  const usual = drift.usual?.score;
  const cut = columns[0].includes(CEILING);
  return overTime(
    drift,
    {
      label: "The gate score over time",
      title: "Gate score",
      top: 1.1 * Math.max(1, ...columns[0]),
      ticks: {
        values: (_, ticks) => ticks.map((tick) => (cut && tick === CEILING ? `≥ ${tick}` : `${tick}`)),
      },
      levels: [[1, "bad", []], ...(usual ? [[Math.min(usual, CEILING), "muted", [2, 4]]] : [])],
      series: [{}, edge(), edge(), curve("accent")],
      bands: [{ series: [1, 2], fill: () => `${themed("accent")}38` }],
      keys: [
        [{ colour: "accent", shape: AREA, opacity: 0.35 }, "Median and middle half"],
        [{ colour: "bad", shape: LINE }, "Unknown above 1"],
        usual && [
          { colour: "muted", shape: "M-7-1h2v2h-2zM-1-1h2v2h-2zM5-1h2v2h-2z" },
          `At first ${format.score(usual)}`,
        ],
      ],
      text: (period) => format.score(period.score),
    },
    columns,
  );
}
