// Follows the station's state. A verdict and its pictures come in one state, and appear together.

import { demand } from "./api.js";
import { offerProducts } from "./changeover.js";
import { $ } from "./dom.js";
import { OFFLINE, showHeadline, showPictures } from "./headline.js";
import { allowMarks } from "./opened.js";
import { showPanels } from "./panels.js";
import { searchRecord } from "./search.js";
import { showTiles } from "./tiles.js";

const SILENT_MS = 4000; // the station answers every second, even if nothing has changed
const BREATH_MS = 100, RETRY_MS = 500;
let tag = "", shown = null, heat = true, heard = Date.now(), request = null;

const pause = ms => new Promise(resolve => setTimeout(resolve, ms));

async function decoded([view, src]) {
  const image = Object.assign(new Image(), { src, alt: "" });
  await image.decode();
  return [view, image];
}

function show(state, images) {
  if (images || !state.verdict) showPictures(state.verdict, images);
  showHeadline(state);
  showPanels(state);
  showTiles(state);
  offerProducts(state);
  tag = state.tag;
  shown = state.verdict?.id;
}

async function next() {
  const asked = Date.now(); // this clock goes on while a tablet sleeps
  const own = request = new AbortController();
  setTimeout(() => own.abort(), SILENT_MS);
  const query = new URLSearchParams({ after: tag, heat, ...(shown && { shown }) });
  const state = await (await demand(`state?${query}`, { signal: own.signal })).json();
  const images = state.pictures && new Map(await Promise.all(Object.entries(state.pictures).map(decoded)));
  if (own.signal.aborted || Date.now() - asked > SILENT_MS) return;
  if (state.verdict && !images && state.verdict.id !== shown) return; // it went offline meanwhile
  heard = Date.now();
  show(state, images);
  allowMarks(state.records);
  searchRecord(state.records);
}

function checkSilence() {
  if (Date.now() - heard > SILENT_MS) show(OFFLINE);
}

$("heat").onclick = () => {
  $("heat").ariaPressed = heat = !heat;
  [tag, shown] = ["", null];
  request.abort();
};
for (const button of document.querySelectorAll("[data-close]")) button.onclick = () => button.closest("dialog").close();
document.addEventListener("visibilitychange", checkSilence);
setInterval(checkSilence, 250);

for (;;) {
  try {
    await next();
  } catch {
    if (request.signal.aborted) continue; // `checkSilence` tells if that took too long
    show(OFFLINE);
    await pause(RETRY_MS);
  }
  await pause(BREATH_MS);
}
