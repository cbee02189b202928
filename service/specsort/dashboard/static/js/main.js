import { events, token } from "./api.js";
import { codeField, forgetCodes } from "./barcodes.js";
import { fill } from "./dom.js";
import { signInPage, waitingPage } from "./pages/entrance.js";
import { patiently } from "./polling.js";
import { startRouter } from "./router.js";
import { resume, signIn } from "./session.js";
import { shell } from "./shell.js";

const keyInAddress = () => new URLSearchParams(location.hash.slice(1)).get("key");

let current = new AbortController();

function begin() {
  current.abort();
  current = new AbortController();
  return current.signal;
}

function askForKey(complaint) {
  begin();
  forgetCodes();
  fill(document.body, signInPage(enter, complaint));
  document.title = "Sign in · specsort";
  document.querySelector("input").focus();
}

async function enter() {
  const signal = begin();
  const key = keyInAddress();
  if (key) history.replaceState(null, "", "#/");
  else if (!token.get()) return askForKey();
  fill(document.body, waitingPage(signal));
  try {
    if (key) await patiently(signal, () => signIn(key));
    await patiently(signal, resume);
  } catch (error) {
    return askForKey(error.message);
  }
  if (signal.aborted) return;
  const leave = () => {
    token.forget();
    askForKey("Your session has ended, or its key was revoked. Sign in again.");
  };
  events.addEventListener("signed-out", leave, { signal });
  const { element, main, onNavigate } = shell(signal, askForKey);
  fill(document.body, element);
  if (codeField.value) codeField.focus();
  startRouter(signal, main, onNavigate);
}

addEventListener("hashchange", () => keyInAddress() && enter());
// Someone has signed in or out in another tab.
addEventListener("storage", (event) => event.key === "specsort.token" && enter());
enter();
