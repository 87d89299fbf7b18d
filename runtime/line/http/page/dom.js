// Elements are built from text nodes, never from HTML, so users' text stays text.

export const $ = id => document.getElementById(id);

/** make("p", {className: "quiet"}, "text", child). Children that are null or false are left out. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(child => child !== null && child !== undefined && child !== false));
  return element;
}

/** Unchanged text is left alone, or a screen reader would say it again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
