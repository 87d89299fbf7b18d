// Mouse, finger and keyboard, all as the same four moves on the frame's pixels.

import { $, write } from "./dom.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEPS_ACROSS = 50;

export const within = (value, low, high) => Math.min(Math.max(value, low), high);

/** `hand` has begin(point), move(point), end(), cancel() and isDown(). `size` gives the frame's, once there is one. */
export function listen(size, hand) {
  const stage = $("stage");
  let at = [0, 0], pointer = null;

  function moveTo(point) {
    at = point.map((value, axis) => within(Math.floor(value), 0, size()[axis] - 1));
    const [left, top] = at.map((value, axis) => `${100 * (value + .5) / size()[axis]}%`);
    Object.assign($("cursor").style, { left, top });
    write($("position"), `At ${at.join(", ")}.`);
    if (hand.isDown()) hand.move(at);
  }

  function follow(event) {
    const { left, top, width, height } = $("sheet").getBoundingClientRect(), [columns, rows] = size();
    moveTo([(event.clientX - left) / width * columns, (event.clientY - top) / height * rows]);
  }

  stage.onpointerdown = event => {
    if (!size() || event.button || !event.isPrimary) return;
    hand.cancel();
    stage.setPointerCapture(pointer = event.pointerId);
    follow(event);
    hand.begin(at);
  };
  stage.onpointermove = event => { if (event.pointerId === pointer) follow(event); };
  stage.onpointerup = stage.onpointercancel = event => {
    if (event.pointerId !== pointer) return;
    pointer = null;
    if (event.type === "pointerup") hand.end(); else hand.cancel();
  };

  stage.onfocus = () => size() && pointer === null && moveTo(at);
  stage.onblur = () => pointer === null && hand.cancel();
  stage.onkeydown = event => {
    if (!size() || event.ctrlKey || event.altKey || event.metaKey) return;
    const stride = event.shiftKey ? 1 : Math.ceil(Math.max(...size()) / STEPS_ACROSS);
    if (event.key in ARROWS) moveTo(at.map((value, axis) => value + stride * ARROWS[event.key][axis]));
    else if (event.key === "Escape") hand.cancel();
    else if (event.key !== " " && event.key !== "Enter") return;
    else if (!event.repeat) hand.isDown() ? hand.end() : hand.begin(at);
    event.preventDefault();
  };
}
