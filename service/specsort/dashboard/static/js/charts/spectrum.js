import * as format from "../format.js";
import { AREA, axis, chart, LINE, themed } from "./chart.js";

const X_TITLES = {
  "cm-1": "Wavenumber (cm⁻¹)",
  nm: "Wavelength (nm)",
  um: "Wavelength (µm)",
  "raman shift": "Raman shift (cm⁻¹)",
};
const NARROWEST_MARK = 6;

/** A spectrum, over a class's `band` and with `misfits` shaded where it has them. */
export function spectrumChart({ x, y, x_unit, y_unit, band, misfits = [] }) {
  const shade = (plot) => {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    ctx.fillStyle = `${themed("odd")}2e`;
    for (const { from, to } of misfits) {
      const [start, end] = [from, to].map((value) => plot.valToPos(value, "x", true));
      const width = Math.max(Math.abs(end - start), NARROWEST_MARK);
      ctx.fillRect((start + end - width) / 2, bbox.top, width, bbox.height);
    }
    ctx.restore();
  };
  const line = (stroke, width) => ({ stroke, width, points: { show: false } });
  const edge = line(() => `${themed("accent")}70`, 1);
  return chart(
    {
      label: band ? `The spectrum over the band of ${band.class}` : "The spectrum",
      height: 340,
      scales: { x: { time: false, dir: x_unit === "cm-1" ? -1 : 1 } },
      axes: [
        axis(X_TITLES[x_unit] ?? "x (unit not stated)", { size: 30, space: 70 }),
        axis(
          y_unit?.replace(/^[a-z](?=[a-z -]+$)/, (first) => first.toUpperCase()) ?? "Value (unit not stated)",
        ),
      ],
      series: [{}, ...(band ? [edge, { ...edge }] : []), line(() => themed("ink"), 1.5)],
      bands: band ? [{ series: [1, 2], fill: () => `${themed("accent")}40` }] : [],
      cursor: { y: false, points: { show: false } },
      hooks: { drawClear: [shade] },
      keys: [
        [{ colour: "ink", shape: LINE }, "This spectrum"],
        band && [{ colour: "accent", shape: AREA, opacity: 0.35 }, `${band.class}: mean ± 2 SD in training`],
        misfits.length > 0 && [{ colour: "odd", shape: AREA, opacity: 0.25 }, "Does not fit"],
      ],
      describe: (index) =>
        `${format.fixed(x[index], 1)} ${format.xUnit(x_unit)}: ${format.fixed(y[index], 4)}`,
    },
    band ? [x, band.high, band.low, y] : [x, y],
  );
}
