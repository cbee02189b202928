import * as format from "../format.js";
import { card, figures, notice } from "./layout.js";

const TEN_YEARS = 3650;

export function daysLeft(days) {
  if (days == null) return "Not filling";
  return days > TEN_YEARS ? "Over 10 years" : format.whole(Math.floor(days));
}

export const spaceAlert = ({ status, message }) =>
  status !== "ok" && notice(status === "full" ? "bad" : "warn", message);

export const spaceCard = (space) =>
  card(
    "Disk",
    figures(
      ["Free", format.bytes(space.free_bytes)],
      ["Days left", daysLeft(space.days_left)],
      ["Filled each day", format.bytes(space.bytes_a_day)],
      ["Database", format.bytes(space.database_bytes)],
    ),
  );
