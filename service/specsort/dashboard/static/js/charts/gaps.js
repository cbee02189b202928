import * as format from "../format.js";
import { axis, chart, LINE, themed } from "./chart.js";
import { descends, X_TITLES } from "./spectrum.js";

/** How far each standard is off, before and after, on one scale. */
export function gapChart({ x, x_unit, before, after }, title) {
  const line = (colour) => () => ({ stroke: () => `${themed(colour)}b0`, points: { show: false } });
  return chart(
    {
      label: `${title}, before and after`,
      height: 280,
      scales: { x: { time: false, dir: descends(x_unit) ? -1 : 1 } },
      axes: [
        axis(X_TITLES[x_unit] ?? "x (unit not stated)", { size: 30, space: 70 }),
        axis(title, { size: 56 }),
      ],
      series: [{}, ...before.map(line("odd")), ...after.map(line("accent"))],
      cursor: { y: false, points: { show: false } },
      describe: (index) => `${format.fixed(x[index], 1)} ${format.xUnit(x_unit)}`,
      keys: [
        [{ colour: "odd", shape: LINE }, "Before"],
        [{ colour: "accent", shape: LINE }, "After"],
      ],
    },
    [x, ...before, ...after],
  );
}
