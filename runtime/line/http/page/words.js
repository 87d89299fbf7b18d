// Verdicts in an operator's words.

import { make } from "./dom.js";

const REASONS = {
  cells: "An area looks like nothing on a good part",
  places: "Something is missing or in the wrong place",
  frame: "The part as a whole is unusual",
  variety: "The part as a whole is unusual",
  image: "The picture differs from those of good parts",
  taught: "It has a defect that was taught",
};

export const capital = text => text[0].toUpperCase() + text.slice(1);
export const badge = verdict => make("span", { className: `badge ${verdict}` }, verdict);
export const timeOf = verdict => new Date(verdict.time).toLocaleTimeString();
export const dateOf = verdict => new Date(verdict.time).toLocaleDateString();
export const markOf = ({ mark }) => mark ? `marked ${mark.truth}${mark.kind ? `: ${mark.kind}` : ""}` : "";
export const joined = (...texts) => texts.filter(Boolean).join(" · ");

/** An error may have had no frame. */
export function nameOf({ part, sequence, verdict, frame, number }) {
  if (part) return part;
  return sequence !== null ? `Trigger ${sequence}` : verdict === "error" ? `Verdict ${number}` : `Frame ${frame}`;
}

/** Of a verdict or of one of its views. A pass needs no reason. */
export function why({ verdict, error, resembles, reason }) {
  if (verdict === "error") return `Not judged: ${error}`;
  if (verdict === "pass") return "";
  return resembles ? `Looks like: ${resembles}` : REASONS[reason] ?? "It differs from good parts";
}

export function ago(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]].find(([size]) => seconds >= 2 * size) ?? [];
  return size ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
}
