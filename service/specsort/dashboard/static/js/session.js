import { get, post, send, token } from "./api.js";

const ROLES = ["viewer", "operator", "manager"];

export const user = { name: null, role: null };

export const may = (role) => ROLES.indexOf(user.role) >= ROLES.indexOf(role);

/** Trade a key for a session; the key itself is not kept. */
export async function signIn(key) {
  const session = await post("/session", undefined, { Authorization: `Bearer ${key}` });
  token.set(session.token);
}

export async function resume() {
  const { name, role } = await get("/session");
  Object.assign(user, { name, role });
}

export async function signOut() {
  await send("DELETE", "/session");
  token.forget();
}
