export const NONE = "–";

const two = (number) => String(number).padStart(2, "0");

export const day = (date) => `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
const clock = (date) => [date.getHours(), date.getMinutes(), date.getSeconds()].map(two).join(":");

/** In the browser's time zone. */
export function moment(iso) {
  const date = new Date(iso);
  return `${day(date)} ${clock(date)}`;
}

function duration(seconds) {
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86400)} days`;
}

export function relative(iso) {
  const seconds = (Date.now() - new Date(iso)) / 1000;
  if (Math.abs(seconds) < 60) return "just now";
  return seconds > 0 ? `${duration(seconds)} ago` : `in ${duration(-seconds)}`;
}

export function percent(share) {
  if (share == null) return NONE;
  // Rounding must not make a doubt look like a certainty.
  return `${(share < 1 ? Math.min(100 * share, 99.9) : 100).toFixed(1)}%`;
}

export function bytes(size) {
  if (size == null) return null;
  if (size < 1e6) return `${Math.ceil(size / 1e3)} kB`;
  if (size < 1e9) return `${(size / 1e6).toFixed(size < 1e7 ? 1 : 0)} MB`;
  return size < 1e12 ? `${(size / 1e9).toFixed(1)} GB` : `${(size / 1e12).toFixed(2)} TB`;
}

export const fixed = (value, digits = 2) => value?.toFixed(digits) ?? NONE;
export const whole = (value) => value.toLocaleString("en").replaceAll(",", "\u202f");
export const score = (value) => (value >= 100 ? whole(Math.round(value)) : fixed(value));
export const count = (number, one, many = `${one}s`) => `${whole(number)} ${number === 1 ? one : many}`;

/** "bad_scan" as "Bad scan". */
export const words = (name) => name[0].toUpperCase() + name.slice(1).replace(/[_.]/g, " ");

export const xUnit = (unit) => ({ "cm-1": "cm⁻¹", nm: "nm", um: "µm", "raman shift": "cm⁻¹" })[unit] ?? "";

export const modelName = (name, version) => (version ? `${name} v${version}` : (name ?? NONE));
