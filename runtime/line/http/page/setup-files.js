// The two files that gpnd-train takes. They are made here, so they outlast the station's process.

import { make } from "./dom.js";

/** Named by what was drawn. A browser keeps an older file of the same name, and training would take that. */
export function fileNames(drawing) {
  let hash = 0;
  for (const letter of drawing.key + JSON.stringify(drawing.steps)) hash = Math.imul(hash, 31) + letter.charCodeAt(0) >>> 0;
  const stem = `setup_${String(hash % 1e5).padStart(5, "0")}`;
  return { settings: `${stem}.toml`, mask: `${stem}_mask.png` };
}

export function saveSettings(drawing) {
  const names = fileNames(drawing);
  const lines = [
    `# For photos of ${drawing.width}x${drawing.height} pixels. Run gpnd-train in the folder of this file.`,
    `roi = [${drawing.region.join(", ")}]`,
    ...drawing.masked ? [`ignore_mask = "${names.mask}"`] : [],
  ];
  download(new Blob([`${lines.join("\n")}\n`], { type: "application/toml" }), names.settings);
}

/** White on black, over the whole frame. */
export function saveMask(drawing) {
  const { width, height } = drawing, name = fileNames(drawing).mask;
  const canvas = make("canvas", { width, height }), pen = canvas.getContext("2d");
  pen.drawImage(drawing.canvas, 0, 0);
  for (const [where, colour] of [["source-in", "#fff"], ["destination-over", "#000"]]) {
    Object.assign(pen, { globalCompositeOperation: where, fillStyle: colour });
    pen.fillRect(0, 0, width, height);
  }
  canvas.toBlob(png => download(png, name));
}

function download(blob, name) {
  make("a", { href: URL.createObjectURL(blob), download: name }).click();
}
