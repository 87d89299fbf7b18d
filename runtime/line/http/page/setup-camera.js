// The camera's picture, and how bright and sharp it is in the region.

import { demand } from "./api.js";
import { $, write } from "./dom.js";

const PAUSE_MS = 150, IDLE_PAUSE_MS = 700, LIVE_S = 2, PATIENCE_MS = 5000;
const DARK = .1, BURNT = .02;
let best = { query: null, sharpness: 0 };

const isHeld = () => $("hold").ariaPressed === "true";
const percent = share => `${Math.round(100 * share)}%`;

/** Sharpness has no scale of its own, so its bar is full at the best that this region has had. */
function showFigures(facts, query) {
  if (facts) best = { query, sharpness: Math.max(facts.sharpness, query === best.query ? best.sharpness : 0) };
  write($("brightness"), facts ? percent(facts.brightness) : "–");
  write($("sharpness"), facts ? (100 * facts.sharpness).toFixed(2) : "–");
  $("brightness-bar").value = facts?.brightness ?? 0;
  $("sharpness-bar").value = facts?.sharpness / best.sharpness || 0;
  write($("advice"), facts ? advice(facts) : "");
}

function advice({ brightness, burnt }) {
  if (burnt > BURNT) return `${percent(burnt)} is burnt out: try less exposure.`;
  return brightness < DARK ? "It is dark: try more light or exposure." : "";
}

function describe({ width, height, bits, age_s }) {
  const age = age_s < LIVE_S ? "live" : `taken ${Math.round(age_s)} s ago`;
  return `${width}×${height}, ${bits} bits, ${age}`;
}

async function fetchFrame(query) {
  const response = await demand(`frame?${query}`);
  return { facts: JSON.parse(response.headers.get("X-Frame")), jpeg: await response.blob() };
}

function showPicture(jpeg, facts) {
  URL.revokeObjectURL($("picture").src);
  $("picture").src = URL.createObjectURL(jpeg);
  write($("facts"), describe(facts));
  $("hold").disabled = false;
}

function showTrouble(text) {
  if (isHeld()) return;
  write($("trouble"), text);
  $("picture").classList.toggle("stale", Boolean(text));
  if (!text) return;
  write($("facts"), "no picture");
  showFigures(null);
}

async function refresh(region, onSize) {
  const [x, y, w, h] = region() ?? [0, 0, 0, 0], query = String(new URLSearchParams({ x, y, w, h }));
  const slow = setTimeout(showTrouble, PATIENCE_MS, "The station does not answer.");
  try {
    const { facts, jpeg } = await fetchFrame(query);
    if (isHeld()) return false;
    showTrouble("");
    onSize(facts.width, facts.height);
    showPicture(jpeg, facts);
    showFigures(facts, query);
    return facts.age_s < LIVE_S;
  } catch (error) {
    const gone = "The station does not answer. You can still draw, and save the files.";
    showTrouble(error instanceof TypeError ? gone : `No picture: ${error.message}`);
  } finally {
    clearTimeout(slow);
  }
}

export async function watchCamera(region, onSize) {
  $("hold").onclick = () => {
    $("hold").ariaPressed = String(!isHeld());
    write($("facts"), isHeld() ? "held, not live" : "");
    showFigures(null);
  };
  for (;;) {
    const isLive = !isHeld() && await refresh(region, onSize);
    await new Promise(resume => setTimeout(resume, isLive ? PAUSE_MS : IDLE_PAUSE_MS));
  }
}
