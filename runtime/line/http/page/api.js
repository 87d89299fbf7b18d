// Requests to the station. When it wants a token, a field asks for one, and the request waits.

import { make } from "./dom.js";

const KEY = "gpnd-token", IN_ADDRESS = "#token=";
let token = "", asking = null;

const field = make("input", { id: "token", type: "password", required: true, autocomplete: "current-password" });
const refusal = make("p", { id: "token-refusal", className: "problem", role: "alert" });
const form = make("form", { className: "stack" },
  make("h2", {}, "This station needs its token"),
  make("p", { className: "quiet" }, "It is the value of GPND_TOKEN on the station's PC."),
  make("label", { className: "stack" }, "Token", field), refusal,
  make("button", { className: "primary" }, "Connect"));
const dialog = make("dialog", { id: "token-dialog", ariaLabel: "Token" }, form);
document.body.append(dialog);

function use(given) {
  token = given;
  try { localStorage.setItem(KEY, token); } catch { /* a kiosk's browser may store nothing */ }
  asking?.resolve();
  asking = null;
  dialog.close();
}

function takeFromAddress() {
  if (!location.hash.startsWith(IN_ADDRESS)) return;
  const given = location.hash.slice(IN_ADDRESS.length);
  history.replaceState(null, "", location.pathname + location.search);
  try { use(decodeURIComponent(given)); } catch { use(given); } // "50%off" is no escape
}

function ask() {
  if (!asking) {
    asking = {};
    asking.answer = new Promise(resolve => asking.resolve = resolve);
    refusal.textContent = token ? "The station did not accept that token." : "";
    field.value = "";
    dialog.showModal();
  }
  return asking.answer;
}

/** A header holds bytes, so the token goes as UTF-8. */
const authorization = () => `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;

/** As `fetch`, with the token. */
export async function call(path, options = {}) {
  for (;;) {
    const tried = token, headers = { ...options.headers, ...(token && { Authorization: authorization() }) };
    const response = await fetch(path, { cache: "no-store", ...options, headers });
    if (response.status !== 401) return response;
    if (tried === token) await ask();
  }
}

/** As `call`, but a refusal is thrown, with the station's reason as its message. */
export async function demand(path, options = {}) {
  const response = await call(path, options);
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail?.[0]?.msg ?? detail ?? `The station answered ${response.status}.`);
}

form.onsubmit = event => { event.preventDefault(); use(field.value.trim()); };
dialog.onclose = () => asking && !dialog.open && dialog.showModal(); // nothing works without it
try { token = localStorage.getItem(KEY) ?? ""; } catch { /* as above */ }
addEventListener("hashchange", takeFromAddress);
takeFromAddress();
