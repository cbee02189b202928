import { Problem } from "./api.js";

const RETRY_MS = 1000;

/** Tells of "change" in `outage()` or `isFollowing()`. */
export const connection = new EventTarget();
const failing = new Map();
const followers = new Set();

/** `{since, message}` while some part of the page cannot be kept up to date. */
export const outage = () => failing.values().next().value;

/** Whether anything but the shell, whose signal is given, is kept up to date. */
export const isFollowing = (shell) => [...followers].some((signal) => signal !== shell);

function follow(signal) {
  const update = () => {
    if (signal.aborted) followers.delete(signal);
    else followers.add(signal);
    connection.dispatchEvent(new Event("change"));
  };
  signal.addEventListener("abort", update);
  update();
}

function report(task, error) {
  if (Boolean(error) === failing.has(task)) return;
  if (error) failing.set(task, { since: new Date().toISOString(), message: error.message });
  else failing.delete(task);
  connection.dispatchEvent(new Event("change"));
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The result of `task`, which is tried again for as long as the service is away. */
export async function patiently(signal, task) {
  try {
    while (!signal.aborted) {
      try {
        return await task();
      } catch (error) {
        if (!error.passing) throw error;
        report(task, error);
        await pause(RETRY_MS);
      }
    }
  } finally {
    report(task, null);
  }
}

/** Run `task` now, and then `ms` after each run until `signal` ends it. Only the first run can fail. */
export async function every(signal, ms, task) {
  await task();
  follow(signal);
  repeat(signal, ms, task);
}

async function repeat(signal, ms, task) {
  for (await pause(ms); !signal.aborted; await pause(ms)) {
    if (document.hidden) continue;
    try {
      await task();
      report(task, null);
    } catch (error) {
      report(task, error);
      if (!(error instanceof Problem)) reportError(error);
      await pause(RETRY_MS);
    }
  }
  report(task, null);
}

/** Wrap `load` so that `show` never gets an answer that a later one has overtaken. */
export function refresher(load, show) {
  let asked = 0;
  let shown = 0;
  return async () => {
    const turn = ++asked;
    const data = await load();
    if (turn < shown) return;
    shown = turn;
    show(data);
  };
}
