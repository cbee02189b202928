import * as format from "../format.js";
import { card, figures, notice } from "./layout.js";

const TEN_YEARS = 3650;

function size(bytes) {
  if (bytes == null) return null;
  if (bytes < 1e9) return `${(bytes / 1e6).toFixed(bytes < 1e7 ? 1 : 0)} MB`;
  return bytes < 1e12 ? `${(bytes / 1e9).toFixed(1)} GB` : `${(bytes / 1e12).toFixed(2)} TB`;
}

function daysLeft(days) {
  if (days == null) return "Not filling";
  return days > TEN_YEARS ? "Over 10 years" : format.whole(Math.floor(days));
}

export const spaceAlert = ({ status, message }) =>
  status !== "ok" && notice(status === "full" ? "bad" : "warn", message);

export const spaceCard = (space) =>
  card(
    "Disk",
    figures(
      ["Free", size(space.free_bytes)],
      ["Days left", daysLeft(space.days_left)],
      ["Filled each day", size(space.bytes_a_day)],
      ["Database", size(space.database_bytes)],
    ),
  );
