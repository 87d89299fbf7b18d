// The product, the alarms, the counts and the trend.

import { $, make, write } from "./dom.js";
import { joined } from "./words.js";

const drawn = new Map();

/** Only if `items` have changed, or a screen reader would repeat each alarm every second. */
function fill(id, items, draw) {
  const text = JSON.stringify(items);
  if (drawn.get(id) !== text) $(id).replaceChildren(...items.map(draw));
  drawn.set(id, text);
}

function alarmCard({ name, what, check, cause }) {
  return make("div", { className: "alarm panel", id: `alarm-${name}` },
    make("h3", {}, what), make("p", { className: "quiet" }, cause), make("p", {}, check));
}

function count([verdict, number]) {
  return make("div", { className: verdict }, make("dt", {}, verdict), make("dd", { id: `count-${verdict}` }, number.toLocaleString()));
}

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Far scores are drawn nearer, or one gross defect would flatten all the others. */
function trend({ view, points }, _, views) {
  const sizes = points.map(([, margin]) => Math.abs(margin)).filter(Boolean).sort((a, b) => a - b);
  const heights = points.map(([, margin]) => Math.asinh(margin / (sizes[sizes.length >> 1] ?? 1)));
  const low = Math.min(-1, ...heights), high = Math.max(1.2, ...heights);
  const y = height => `${5 + 90 * (high - height) / (high - low)}%`;
  const dots = points.map(([verdict, margin], place) => shape("circle", {
    class: verdict, r: verdict === "pass" ? ".2em" : ".35em",
    cx: `${100 * (place + .5) / Math.max(points.length, 30)}%`, cy: y(margin === null ? low : heights[place]),
  }));
  const caption = views.length > 1 ? view : "Scores of the latest parts. Below the line is a reject.";
  return make("figure", { className: "panel" }, make("figcaption", { className: "quiet" }, caption),
    shape("svg", { "aria-hidden": true }, shape("line", { x2: "100%", y1: y(0), y2: y(0) }), ...dots));
}

export function showPanels(state) {
  const { source, backlog, dropped } = state;
  write($("product"), state.model ?? (state.run ? "No product" : "gpnd"));
  write($("about"), joined(source, backlog && `old files: ${backlog}`, dropped && `frames skipped: ${dropped.toLocaleString()}`));
  fill("alarms", state.alarms, alarmCard);
  fill("counts", Object.entries(state.counts), count);
  fill("trends", state.trends, trend);
}
