// The REST API. A request is signed by the session's cookie and its token together.

const READ_TIMEOUT_MS = 20_000;

export const token = {
  get: () => localStorage.getItem("specsort.token"),
  set: (value) => localStorage.setItem("specsort.token", value),
  forget: () => localStorage.removeItem("specsort.token"),
};

/** Tells of "signed-out". */
export const events = new EventTarget();

export class Problem extends Error {
  /** The status is 0 if no answer came. */
  constructor(status, body) {
    super(body.detail ?? `The service answered with status ${status}.`);
    this.status = status;
    this.body = body;
  }

  /** Whether the same request may well succeed later. */
  get passing() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

/** A template tag that escapes each value, so that a user's text stays one part of a path. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export const withoutBlanks = (values) =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value != null && value !== ""));

export function withQuery(address, query = {}) {
  const text = new URLSearchParams(withoutBlanks(query)).toString();
  return text ? `${address}?${text}` : address;
}

/** For links and images, which cannot send a header. The token is useless without the cookie. */
export const url = (route, query) => withQuery(`api/v1${route}`, { ...query, session_token: token.get() });

async function request(route, { headers, ...options }) {
  let reply, text;
  try {
    const signed = withoutBlanks({ "X-Session-Token": token.get(), ...headers });
    reply = await fetch(`api/v1${route}`, { headers: signed, ...options });
    text = await reply.text();
  } catch {
    throw new Problem(0, { detail: "The service did not answer." });
  }
  const body = text && reply.headers.get("content-type")?.includes("json") ? JSON.parse(text) : {};
  if (reply.status === 401) events.dispatchEvent(new Event("signed-out"));
  if (!reply.ok) throw new Problem(reply.status, body);
  return body;
}

export const get = (route, query) =>
  request(withQuery(route, query), { signal: AbortSignal.timeout(READ_TIMEOUT_MS), cache: "no-store" });

/** A plain object travels as JSON; a form or a file as it is. */
export function send(method, route, body, headers = {}) {
  const options =
    body?.constructor === Object
      ? { body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } }
      : { body, headers };
  return request(route, { method, ...options });
}

export const post = (route, body, headers) => send("POST", route, body, headers);

/**
 * A `post` for one button. It keeps its Idempotency-Key until a request succeeds, so a second press
 * repeats the first. It never retries by itself, as another sample may be in the beam by then.
 */
export function postOnce() {
  let open = null;
  return async (route, body) => {
    const wanted = JSON.stringify([route, body]);
    // randomUUID exists only under HTTPS and on localhost.
    if (open?.wanted !== wanted) open = { wanted, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    try {
      const reply = await post(route, body, { "Idempotency-Key": open.key });
      open = null;
      return reply;
    } catch (error) {
      if (error.status === 0) error.message += " Press again: what it has stored will not be stored twice.";
      throw error;
    }
  };
}
