import * as format from "../format.js";
import { rounded, titleOf, withUnit } from "../ui/amounts.js";
import { axis, chart, DASHES, LINE, rule, SHAPES, stamp, themed } from "./chart.js";

const PASSED = { colour: "good", shape: SHAPES.circle };
const FAILED = { colour: "bad", shape: SHAPES.cross };
// A far-off check is drawn at this multiple of the limit, so that it does not flatten the others.
const CEILING = 2;
const OFF_SCALE = { colour: "bad", shape: SHAPES.triangle };
const FEWEST_PLACES = 10;

/** The gate's score in each check, in order. */
export function controlChart({ points, limit, warning, centre }) {
  const ceiling = CEILING * limit;
  const scores = points.map(({ gate_score: score }) => Math.min(score ?? ceiling, ceiling));
  const styles = points.map(({ passed }, at) =>
    scores[at] === ceiling ? OFF_SCALE : passed ? PASSED : FAILED,
  );
  const rules = [
    [limit, "bad", [], `Limit ${format.fixed(limit)}`],
    [warning, "warn", [7, 5], `Warning ${format.fixed(warning)}`],
    [centre, "muted", [2, 4], `Usual ${format.fixed(centre)}`],
  ];
  return inOrder(points, scores, styles, rules, {
    label: "Control chart of the gate score",
    title: "Gate score (1 = limit)",
    range: [0, 1.1 * Math.max(limit, ...scores)],
    text: (point) => format.score(point.gate_score),
  });
}

/** A quantity's value in each check that had this known value. */
export function valueChart(name, { known, tolerance, unit, centre }, checks) {
  const points = checks.filter((check) => check.known[name]?.value === known && name in check.values);
  const reach = CEILING * tolerance;
  const shown = points.map(({ values }) => Math.min(Math.max(values[name], known - reach), known + reach));
  const styles = points.map(({ values, passed }, at) =>
    shown[at] !== values[name] ? OFF_SCALE : passed ? PASSED : FAILED,
  );
  const written = (number) => withUnit(rounded(number, tolerance), unit);
  const rules = [
    [known, "good", [7, 5], `Known ${withUnit(known, unit)}`],
    [known + tolerance, "bad", [], `Tolerance ± ${tolerance}`],
    [known - tolerance, "bad", []],
    [centre, "muted", [2, 4], centre != null && `Usual ${written(centre)}`],
  ];
  const half = 1.15 * Math.max(tolerance, ...shown.map((value) => Math.abs(value - known)));
  return inOrder(points, shown, styles, rules, {
    label: `Control chart of ${name}`,
    title: titleOf({ name, unit }),
    range: [known - half, known + half],
    text: ({ values }) => written(values[name]),
  });
}

/** A rule is `[level, colour, dashes, its text in the legend]`. */
function inOrder(points, scores, styles, allRules, { label, title, range, text }) {
  const places = points.map((_, index) => index + 1);
  const rules = allRules.filter(([level]) => level != null);
  const draw = (plot) => {
    for (const [level, colour, dashes] of rules) rule(plot, "y", level, colour, dashes);
    for (const index of points.keys()) stamp(plot, [[places[index], scores[index]]], styles[index]);
  };
  const date = (place) =>
    points[place - 1]
      ? format
          .moment(points[place - 1].at)
          .slice(5, 16)
          .replace(" ", "\n")
      : "";
  return chart(
    {
      label,
      scales: {
        x: { time: false, range: [0.5, Math.max(points.length, FEWEST_PLACES) + 0.5] },
        y: { range },
      },
      axes: [
        axis("Checks, in order", {
          size: 44,
          space: 60,
          incrs: [1, 2, 5, 10, 20, 50],
          values: (_, ticks) => ticks.map(date),
        }),
        axis(title),
      ],
      series: [{}, { stroke: () => themed("edge"), width: 1.5, points: { show: false } }],
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      hooks: { draw: [draw] },
      keys: [
        [PASSED, "Passed"],
        [FAILED, "Failed"],
        styles.includes(OFF_SCALE) && [OFF_SCALE, "Off the scale"],
        ...rules.map(
          ([, colour, dashes, text]) => text && [{ colour, shape: dashes.length ? DASHES : LINE }, text],
        ),
      ],
      describe: (index) => `${format.moment(points[index].at)}: ${text(points[index])}`,
    },
    [places, scores],
  );
}
