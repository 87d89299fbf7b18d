// One verdict, opened large: its pictures, its facts, and the operator's mark.

import { demand } from "./api.js";
import { $, make, write } from "./dom.js";
import { badge, capital, dateOf, joined, markOf, nameOf, timeOf, why } from "./words.js";

const LARGE_PX = 2400;
const QUESTIONS = {
  pass: ["Is this verdict right?", "Right: it is good", "Wrong: it is defective"],
  reject: ["Is this verdict right?", "Wrong: it is good", "Right: it is defective"],
  review: ["Settle this review.", "It is good", "It is defective"],
};
let verdict = null, view = null, records = false;
let opening = 0, drawing = 0; // an answer that a later request has overtaken is dropped

export const allowMarks = allowed => records = allowed;
const isPressed = id => $(id).ariaPressed === "true";

export async function pictureOf(id, options) {
  const response = await demand(`verdicts/${id}/picture?${new URLSearchParams(options)}`);
  const image = make("img", { src: URL.createObjectURL(await response.blob()), alt: "" });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  return image;
}

async function drawPicture() {
  const turn = ++drawing;
  const options = { view, heat: isPressed("opened-heat"), inspected: isPressed("opened-inspected"), size: LARGE_PX };
  const picture = await pictureOf(verdict.id, options).catch(() => "It has no picture, or that is no longer kept.");
  if (turn === drawing) $("opened-picture").replaceChildren(picture);
}

function showFacts(own) {
  const facts = {
    Why: why(own),
    Time: `${dateOf(own)} ${timeOf(own)}`,
    Note: verdict.backlog && "An old file, which says nothing of the line now",
    Product: verdict.model,
    Source: own.source,
    Score: own.log_density?.toFixed(1),
    "Reject below": own.gamma?.toFixed(1),
    "Review below": own.review_gamma?.toFixed(1),
    Trigger: verdict.sequence?.toString(),
    Model: own.model_id,
    Id: verdict.id,
  };
  $("facts").replaceChildren(...Object.entries(facts).filter(([, value]) => value)
    .flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)]));
}

function showView(name) {
  view = name;
  verdict.views.forEach((each, place) => $("opened-views").children[place].ariaPressed = each.view === view);
  $("opened-picture").replaceChildren();
  showFacts(verdict.views.find(each => each.view === view));
  drawPicture();
}

function showMark() {
  const { mark } = verdict, question = QUESTIONS[verdict.verdict];
  $("marking").hidden = !(records && question);
  $("no-marking").hidden = records || !question;
  if (!question) return;
  const where = verdict.views.length > 1 && mark?.view && `in the view ${mark.view}`;
  write($("mark"), mark ? joined(capital(markOf(verdict)), where, mark.wrong && "the verdict was wrong") : question[0]);
  ["good", "defective"].forEach((truth, place) =>
    Object.assign($(`mark-${truth}`), { textContent: question[place + 1], ariaPressed: mark?.truth === truth }));
  $("unmark").hidden = !mark;
  $("kind").value = mark?.kind ?? "";
  for (const kind of [mark?.kind, verdict.resembles].filter(Boolean)) {
    if (![...$("kinds").options].some(option => option.value === kind)) $("kinds").append(new Option("", kind));
  }
}

/** Gives the station's answer, or nothing if it refused or another verdict is open by now. */
async function ask(path, options) {
  const turn = opening;
  write($("opened-problem"), "");
  try {
    const answer = await (await demand(path, options)).json();
    if (turn === opening) return answer;
  } catch (error) {
    if (turn === opening) write($("opened-problem"), capital(error.message));
  }
}

async function setMark(mark) {
  const change = mark ? { method: "PUT", body: JSON.stringify(mark), headers: { "Content-Type": "application/json" } } : { method: "DELETE" };
  verdict = await ask(`verdicts/${verdict.id}/mark`, change).then(answer => answer ?? verdict);
  if (verdict) showMark();
}

export async function openVerdict(id, name) {
  [verdict, opening, drawing] = [null, opening + 1, drawing + 1];
  for (const part of ["opened-title", "opened-picture", "opened-views", "facts"]) $(part).replaceChildren();
  $("marking").hidden = $("no-marking").hidden = true;
  $("opened").showModal();
  const answer = await ask(`verdicts/${id}`);
  if (!answer) return;
  verdict = answer;
  $("opened-title").append(badge(verdict.verdict), ` ${nameOf(verdict)}`);
  $("opened-views").append(...verdict.views.map(each =>
    make("button", { onclick: () => showView(each.view) }, `${each.view} `, badge(each.verdict))));
  $("opened-views").hidden = verdict.views.length === 1;
  showView(name ?? verdict.view);
  showMark();
}

for (const id of ["opened-heat", "opened-inspected"]) {
  $(id).onclick = () => { $(id).ariaPressed = !isPressed(id); if (verdict) drawPicture(); };
}
$("mark-good").onclick = () => setMark({ truth: "good" });
$("mark-defective").onclick = () => setMark({ truth: "defective", kind: $("kind").value, view });
$("unmark").onclick = () => { $("mark-good").focus(); setMark(null); };
