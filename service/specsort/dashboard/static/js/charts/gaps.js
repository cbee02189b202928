import * as format from "../format.js";
import { chart, LINE, themed } from "./chart.js";
import { spectralFrame } from "./spectrum.js";

/** How far each standard is off, before and after, on one scale. */
export function gapChart({ x, x_unit, before, after }, title) {
  const line = (colour) => () => ({ stroke: () => `${themed(colour)}b0`, points: { show: false } });
  return chart(
    {
      label: `${title}, before and after`,
      height: 280,
      ...spectralFrame(x_unit, title),
      series: [{}, ...before.map(line("class-1")), ...after.map(line("accent"))],
      cursor: { y: false, points: { show: false } },
      describe: (index) => `${format.fixed(x[index], 1)} ${format.xUnit(x_unit)}`,
      keys: [
        [{ colour: "class-1", shape: LINE }, "Before"],
        [{ colour: "accent", shape: LINE }, "After"],
      ],
    },
    [x, ...before, ...after],
  );
}
