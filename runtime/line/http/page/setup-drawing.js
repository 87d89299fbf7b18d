// The region and the mask, in the frame's own pixels, as a list of steps that can be undone.
// A step is {tool, points, radius}. Only whole pixels are filled, so the mask has no soft edge.

const PAINT = "#ff2bd6";

/** [x, y, width, height] of the box that holds both of these pixels. */
export function boxOf(points) {
  const [[x0, y0], [x1, y1]] = [points[0], points.at(-1)];
  return [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0) + 1, Math.abs(y1 - y0) + 1];
}

export const isStroke = step => step.tool === "brush" || step.tool === "eraser";

export class Drawing {
  /** It takes over `canvas`, and begins with what this browser last drew on a frame of this size. */
  constructor(canvas, width, height) {
    Object.assign(this, { canvas, width, height, key: `gpnd-drawing-${width}x${height}`, steps: [] });
    Object.assign(canvas, { width, height });
    this.pen = canvas.getContext("2d", { willReadFrequently: true });
    try { this.steps = JSON.parse(localStorage.getItem(this.key)) ?? []; } catch { /* a kiosk's browser */ }
    this.repaint();
  }

  get region() {
    const step = this.steps.findLast(({ tool }) => tool === "region" || tool === "clear");
    return step?.points ? boxOf(step.points) : [0, 0, this.width, this.height];
  }

  /** The share of the region that is masked. */
  get masked() {
    const pixels = new Uint32Array(this.pen.getImageData(...this.region).data.buffer);
    let count = 0;
    for (let n = 0; n < pixels.length; n++) count += pixels[n] >>> 31; // the top bit of its alpha
    return count / pixels.length;
  }

  add(step) {
    this.steps.push(step);
    this.paint(step);
    this.#store();
  }

  undo() {
    this.steps.pop();
    this.repaint();
    this.#store();
  }

  repaint() {
    for (const step of [{ tool: "clear" }, ...this.steps]) this.paint(step);
  }

  paint(step) {
    this.pen.fillStyle = PAINT;
    this.pen.globalCompositeOperation = step.tool === "eraser" ? "destination-out" : "source-over";
    if (step.tool === "clear") this.pen.clearRect(0, 0, this.width, this.height);
    if (step.tool === "box") this.pen.fillRect(...boxOf(step.points));
    if (isStroke(step)) step.points.forEach((to, n) => this.#line(step.points[n - 1] ?? to, to, step.radius));
  }

  #line([x0, y0], [x1, y1], radius) {
    const dabs = Math.ceil(Math.hypot(x1 - x0, y1 - y0) / Math.max(1, radius / 5)) || 1;
    for (let n = 1; n <= dabs; n++) {
      this.#disc(Math.round(x0 + (x1 - x0) * n / dabs), Math.round(y0 + (y1 - y0) * n / dabs), radius);
    }
  }

  #disc(x, y, radius) {
    for (let down = -radius; down <= radius; down++) {
      const reach = Math.floor(Math.sqrt(radius ** 2 - down ** 2));
      this.pen.fillRect(x - reach, y + down, 2 * reach + 1, 1);
    }
  }

  #store() {
    try { localStorage.setItem(this.key, JSON.stringify(this.steps)); } catch { /* as above */ }
  }
}
