import { get } from "./api.js";

const POLL_LIMIT = 200;

/**
 * The newest `most` results of each instrument, kept up with the polling cursor.
 * It starts afresh after an outage or a flood, since only the newest results are shown.
 */
export function resultFeed(most) {
  let cursor = null;
  let kept = [];

  function keep(results) {
    const counts = new Map();
    const fresh = (result) =>
      counts.set(result.instrument, (counts.get(result.instrument) ?? 0) + 1).get(result.instrument) <= most;
    // A job's results are second looks at old spectra, not news from the bench.
    const distinct = new Map(results.filter(({ job }) => !job).map((result) => [result.id, result]));
    kept = [...distinct.values()].sort((a, b) => b.created_at.localeCompare(a.created_at)).filter(fresh);
  }

  return {
    restart() {
      cursor = null;
    },

    /** Newest first. */
    async poll(instruments) {
      const after = cursor;
      cursor = null;
      if (after !== null) {
        const page = await get("/results", { after, limit: POLL_LIMIT });
        if (page.results.length < POLL_LIMIT) {
          keep([...page.results.reverse(), ...kept]);
          cursor = page.next;
          return kept;
        }
      }
      const { next } = await get("/results", { after: "latest" });
      const pages = await Promise.all(
        [null, ...instruments].map((instrument) => get("/history", { instrument, limit: most })),
      );
      keep(pages.flatMap((page) => page.results));
      cursor = next;
      return kept;
    },
  };
}
