// The set-up page: ties the tools to the drawing, and the drawing to the screen.

import { $, write } from "./dom.js";
import { watchCamera } from "./setup-camera.js";
import { Drawing, boxOf, isStroke } from "./setup-drawing.js";
import { fileNames, saveMask, saveSettings } from "./setup-files.js";
import { listen, within } from "./setup-pointing.js";

const HINTS = {
  region: "Drag a box around what to inspect.",
  box: "Drag a box over what to ignore.",
  brush: "Paint over what to ignore.",
  eraser: "Rub out the mask where it is too much.",
};
const NUMBERS = ["x", "y", "w", "h"].map($);
const SMALLEST_PX = 8; // of a dragged region; less is a slip of the hand
let drawing = null, tool = null, draft = null;

function place(element, box) {
  element.hidden = !box;
  if (!box) return;
  const [left, top, width, height] = box.map((value, n) => `${100 * value / (n % 2 ? drawing.height : drawing.width)}%`);
  Object.assign(element.style, { left, top, width, height });
}

function show() {
  const { region, masked } = drawing, names = fileNames(drawing);
  place($("region"), region);
  NUMBERS.forEach((field, n) => field.value = region[n]);
  $("undo").disabled = !drawing.steps.length;
  $("save-settings").disabled = masked === 1;
  $("save-mask").disabled = masked === 0 || masked === 1;
  write($("unfit"), masked === 1 ? "The mask covers the whole region, so nothing is left to inspect." : "");
  write($("next"), `Save ${masked ? "both files" : "the settings"} beside your folder of good photos, and run there:`);
  write($("command"), `gpnd-train good --settings ${names.settings}`);
}

function add(step) {
  drawing.add(step);
  show();
}

function choose(chosen) {
  tool = chosen;
  for (const button of $("tools").children) button.ariaPressed = String(button.value === tool);
  write($("hint"), HINTS[tool]);
  $("numbers").hidden = tool !== "region";
  $("sizing").hidden = !isStroke({ tool });
}

/** The numbers are kept inside the frame. A field that is left empty keeps its value. */
function takeNumbers() {
  const [x, y, w, h] = NUMBERS.map((field, n) => field.value === "" ? drawing.region[n] : Math.round(field.value));
  const left = within(x, 0, drawing.width - 1), top = within(y, 0, drawing.height - 1);
  const last = [within(left + w - 1, left, drawing.width - 1), within(top + h - 1, top, drawing.height - 1)];
  add({ tool: "region", points: [[left, top], last] });
}

const hand = {
  isDown: () => Boolean(draft),
  begin(point) {
    const radius = Math.round($("size").value * Math.max(drawing.width, drawing.height) / 300);
    draft = { tool, radius, points: [point] };
    hand.move(point);
  },
  move(point) {
    if (isStroke(draft)) {
      drawing.paint({ ...draft, points: [draft.points.at(-1), point] });
      draft.points.push(point);
    } else {
      draft.points[1] = point;
      place($("draft"), boxOf(draft.points));
    }
  },
  end() {
    const step = takeDraft();
    if (step && !isSlip(step)) add(step);
  },
  cancel() {
    if (takeDraft()) drawing.repaint();
  },
};

function takeDraft() {
  const step = draft;
  draft = null;
  place($("draft"), null);
  return step;
}

function isSlip(step) {
  const [, , width, height] = boxOf(step.points);
  return step.tool === "region" ? Math.min(width, height) < SMALLEST_PX : step.tool === "box" && width * height === 1;
}

function fit(width, height) {
  if (drawing?.width === width && drawing.height === height) return;
  takeDraft();
  drawing = new Drawing($("mask"), width, height);
  $("sheet").style.setProperty("--aspect", width / height);
  $("sheet").hidden = $("controls").disabled = false;
  show();
}

for (const button of $("tools").children) button.onclick = () => choose(button.value);
$("numbers").onchange = takeNumbers;
$("undo").onclick = () => { drawing.undo(); show(); };
$("clear").onclick = () => add({ tool: "clear" });
$("save-settings").onclick = () => saveSettings(drawing);
$("save-mask").onclick = () => saveMask(drawing);
choose("region");
listen(() => drawing && [drawing.width, drawing.height], hand);
watchCamera(() => drawing?.region, fit);
