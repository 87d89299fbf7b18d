// The latest parts that did not pass. A tile stays as it is, so that it keeps the focus.

import { $, make, write } from "./dom.js";
import { openVerdict, pictureOf } from "./opened.js";
import { badge, joined, markOf, nameOf, timeOf } from "./words.js";

const BREATH_MS = 100; // between pictures, which the station has to draw
const tiles = new Map();
let loading = false;

function tileOf(verdict) {
  const name = make("span"), note = make("span", { className: "quiet" });
  const picture = make("small", {}, verdict.error); // until there is one
  const button = make("button", { className: "tile", onclick: () => openVerdict(verdict.id) }, badge(verdict.verdict), picture, name, note);
  return { id: verdict.id, button, picture, name, note, asked: false };
}

async function loadPictures() {
  if (loading) return;
  loading = true;
  for (let tile; tile = [...tiles.values()].findLast(each => !each.asked);) {
    tile.asked = true;
    await pictureOf(tile.id, { size: 320 }).then(image => tile.picture.replaceWith(image), () => { /* it has none */ });
    await new Promise(resolve => setTimeout(resolve, BREATH_MS));
  }
  loading = false;
}

export function showTiles({ not_passed: verdicts, model }) {
  for (const { id, button } of tiles.values()) {
    if (verdicts.some(verdict => verdict.id === id)) continue;
    tiles.delete(id);
    button.remove();
  }
  for (const verdict of verdicts) {
    if (!tiles.has(verdict.id)) tiles.set(verdict.id, tileOf(verdict));
    const { button, name, note } = tiles.get(verdict.id);
    if (!button.isConnected) $("tiles").prepend(button);
    write(name, verdict.repeats > 1 ? `${verdict.repeats} in a row` : joined(nameOf(verdict), verdict.resembles));
    write(note, markOf(verdict) || joined(verdict.model !== model && verdict.model, timeOf(verdict)));
  }
  loadPictures();
}
