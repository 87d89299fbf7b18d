// What can be read from across the line: the verdict or the station's condition, and the pictures.

import { $, make, write } from "./dom.js";
import { openVerdict } from "./opened.js";
import { ago, badge, joined, nameOf, timeOf, why } from "./words.js";

const FRESH_S = 10; // after this a verdict is no longer about the part in view

/** The state of a station that does not answer. Nothing that it said before is known to hold. */
export const OFFLINE = {
  tag: "", condition: "offline", verdict: null, models: [], alarms: [], counts: {}, not_passed: [], trends: [],
};

function ofVerdict({ verdict, age_s }) {
  const where = verdict.views.length > 1 && ["reject", "review"].includes(verdict.verdict) ? `${verdict.view}: ` : "";
  const request = verdict.verdict === "review" && "Check this part";
  return [verdict.verdict, nameOf(verdict), joined(request, where + why(verdict)), joined(timeOf(verdict), ago(age_s))];
}

/** The word, what it is about, a detail, and the age. */
function lines(state) {
  switch (state.condition) {
    case "offline": return ["offline", "No answer from the station", "Check that it runs, and check the network."];
    case "changeover": return ["changeover", `Loading ${state.wanted}`];
    case "fault": return ["fault", state.alarms.find(alarm => alarm.stops)?.what ?? "The station cannot inspect"];
    default: return state.verdict ? ofVerdict(state) : ["ready", "Waiting for a part", state.backlog ? "Old files are under Find a part." : ""];
  }
}

export function showHeadline(state) {
  const texts = lines(state), stale = state.age_s > FRESH_S;
  ["word", "subject", "detail", "age"].forEach((id, place) => write($(id), texts[place] ?? ""));
  write($("meanwhile"), ["fault", "offline"].includes(state.condition) ? `Now: ${texts[1]}` : ""); // an opened verdict covers the rest
  $("verdict").className = texts[0];
  for (const id of ["verdict", "pictures"]) $(id).classList.toggle("stale", stale);
}

/** The buttons stay from one part to the next, so that they keep the focus and take a slow tap. */
export function showPictures(verdict, images) {
  const views = verdict?.views ?? [], stage = $("pictures");
  if (stage.children.length !== views.length) stage.replaceChildren(...views.map(() => make("button")));
  views.forEach(({ view, verdict: own }, place) => {
    const button = stage.children[place];
    const label = views.length > 1 ? [make("span", { className: "label" }, `${view} `, badge(own))] : [];
    button.replaceChildren(images.get(view) ?? "No picture", ...label);
    button.ariaLabel = joined(`Open ${nameOf(verdict)}`, label.length && `${view}: ${own}`);
    button.onclick = () => openVerdict(verdict.id, view);
  });
}
