import * as format from "../format.js";
import { AREA, axis, chart, LINE, themed } from "./chart.js";

const X_TITLES = {
  "cm-1": "Wavenumber (cm⁻¹)",
  nm: "Wavelength (nm)",
  um: "Wavelength (µm)",
  "raman shift": "Raman shift (cm⁻¹)",
};
const NARROWEST_MARK = 6;
const Y_AXIS_WIDTH = 56;

export const descends = (x_unit) => x_unit === "cm-1";

/** The scales and axes of a chart of spectra. */
export const spectralFrame = (x_unit, title) => ({
  scales: { x: { time: false, dir: descends(x_unit) ? -1 : 1 } },
  axes: [
    axis(X_TITLES[x_unit] ?? "x (unit not stated)", { size: 30, space: 70 }),
    axis(title, { size: Y_AXIS_WIDTH }),
  ],
});

export const yTitle = (unit) =>
  unit?.includes("(") ? unit : format.words(unit ?? "value (unit not stated)");

function shade(plot, misfits) {
  const { ctx, bbox } = plot;
  ctx.save();
  ctx.clip(new Path2D(`M${bbox.left} ${bbox.top}h${bbox.width}v${bbox.height}H${bbox.left}z`));
  ctx.fillStyle = `${themed("odd")}2e`;
  for (const { from, to } of misfits) {
    const [start, end] = [from, to].map((value) => plot.valToPos(value, "x", true));
    const width = Math.max(Math.abs(end - start), NARROWEST_MARK);
    ctx.fillRect((start + end - width) / 2, bbox.top, width, bbox.height);
  }
  ctx.restore();
}

function curves({ x, y, x_unit, band, misfits = [] }, { title, ...more }) {
  const line = (stroke, width) => ({ stroke, width, points: { show: false } });
  const edge = () => line(() => `${themed("accent")}70`, 1);
  return chart(
    {
      ...spectralFrame(x_unit, title),
      series: [{}, ...(band ? [edge(), edge()] : []), line(() => themed("ink"), 1.25)],
      bands: band ? [{ series: [1, 2], fill: () => `${themed("accent")}38` }] : [],
      cursor: { y: false, points: { show: false }, sync: { key: "spectrum" } },
      hooks: { drawClear: [(plot) => shade(plot, misfits)] },
      describe: (index) =>
        `${format.fixed(x[index], 1)} ${format.xUnit(x_unit)}: ${format.fixed(y[index], 4)}`,
      ...more,
    },
    band ? [x, band.high, band.low, y] : [x, y],
  );
}

/** A spectrum, over a class's `band` and with `misfits` shaded where it has them. */
export function spectrumChart(spectrum) {
  const { band, misfits, y_unit: unit } = spectrum;
  return curves(spectrum, {
    label: band ? `The spectrum over the band of ${band.class}` : "The spectrum",
    title: yTitle(unit),
    height: 300,
    keys: [
      [{ colour: "ink", shape: LINE }, "This spectrum"],
      band && [{ colour: "accent", shape: AREA, opacity: 0.35 }, `${band.class}: mean ± 2 SD in training`],
      misfits?.length > 0 && [{ colour: "odd", shape: AREA, opacity: 0.25 }, "Does not fit"],
    ],
  });
}

/** The same with the class's mean taken away, since a band is often thinner than the line over it. */
export function differenceChart(spectrum) {
  const { y, band } = spectrum;
  const less = (values) => values.map((value, index) => value - band.mean[index]);
  return curves(
    { ...spectrum, y: less(y), band: { high: less(band.high), low: less(band.low) } },
    {
      label: `The spectrum less the mean of ${band.class}`,
      title: "Less the class mean",
      height: 200,
      keys: [],
    },
  );
}
