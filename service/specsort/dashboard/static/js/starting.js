// The page that stands in for the dashboard while the demo is set up. A reload keeps the sign-in link's key.

const POLL_MS = 400;
const bar = document.querySelector("progress");
const status = document.querySelector("[role=status]");

async function follow() {
  try {
    const reply = await fetch("starting", { cache: "no-store" });
    // A service that has no such route is no demo, and is ready.
    const { ready, done, total, what } = reply.ok ? await reply.json() : { ready: true };
    if (ready) return location.reload();
    Object.assign(bar, { max: total, value: done });
    status.textContent = `Step ${done + 1} of ${total}: ${what}`;
  } catch {
    status.textContent = "The demo does not answer. See its terminal.";
  }
  setTimeout(follow, POLL_MS);
}

follow();
