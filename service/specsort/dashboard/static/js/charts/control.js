import * as format from "../format.js";
import { axis, chart, LINE, SHAPES, stamp, themed } from "./chart.js";

const PASSED = { colour: "good", shape: SHAPES.circle };
const FAILED = { colour: "bad", shape: SHAPES.cross };
// A far-off check is drawn at this multiple of the limit, so that it does not flatten the others.
const CEILING = 2;
const OFF_SCALE = { colour: "bad", shape: SHAPES.triangle };
const DASHES = "M-7-1h5v2h-5zM2-1h5v2h-5z";
const FEWEST_PLACES = 10;

/** The gate's score in each check, in order. */
export function controlChart({ points, limit, warning, centre }) {
  const places = points.map((_, index) => index + 1);
  const ceiling = CEILING * limit;
  const scores = points.map(({ gate_score: score }) => Math.min(score ?? ceiling, ceiling));
  const style = (index) => (scores[index] === ceiling ? OFF_SCALE : points[index].passed ? PASSED : FAILED);
  const rules = [
    [limit, "bad", [], `Limit ${format.fixed(limit)}`],
    [warning, "warn", [7, 5], `Warning ${format.fixed(warning)}`],
    [centre, "muted", [2, 4], `Usual ${format.fixed(centre)}`],
  ].filter(([level]) => level != null);

  const draw = (plot) => {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.lineWidth = 1.5 * devicePixelRatio;
    for (const [level, colour, dashes] of rules) {
      ctx.strokeStyle = themed(colour);
      ctx.setLineDash(dashes.map((length) => length * devicePixelRatio));
      ctx.stroke(new Path2D(`M${bbox.left} ${plot.valToPos(level, "y", true)}h${bbox.width}`));
    }
    ctx.restore();
    for (const index of points.keys()) stamp(plot, [[places[index], scores[index]]], style(index));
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
      label: "Control chart of the gate score",
      scales: {
        x: { time: false, range: [0.5, Math.max(points.length, FEWEST_PLACES) + 0.5] },
        y: { range: [0, 1.1 * Math.max(limit, ...scores)] },
      },
      axes: [
        axis("Checks, in order", {
          size: 44,
          space: 60,
          incrs: [1, 2, 5, 10, 20, 50],
          values: (_, ticks) => ticks.map(date),
        }),
        axis("Gate score (1 = limit)"),
      ],
      series: [{}, { stroke: () => themed("edge"), width: 1.5, points: { show: false } }],
      cursor: { y: false, drag: { x: false }, points: { show: false } },
      hooks: { draw: [draw] },
      keys: [
        [PASSED, "Passed"],
        [FAILED, "Failed"],
        scores.includes(ceiling) && [OFF_SCALE, "Off the scale"],
        ...rules.map(([, colour, dashes, text]) => [{ colour, shape: dashes.length ? DASHES : LINE }, text]),
      ],
      describe: (index) => `${format.moment(points[index].at)}: ${format.score(points[index].gate_score)}`,
    },
    [places, scores],
  );
}
