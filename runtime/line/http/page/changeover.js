// The list of products. A changeover takes a second press, so that a stray touch stops no line.

import { demand } from "./api.js";
import { $, make, write } from "./dom.js";
import { capital } from "./words.js";

let products = [], active = null;

/** A single product is offered only if it is not loaded. */
export function offerProducts({ models, model }) {
  [products, active] = [models, model];
  $("change").hidden = models.length < (model === null ? 1 : 2);
}

function choice(name) {
  const button = make("input", { type: "radio", name: "product", value: name, required: true, checked: name === active });
  return make("label", { className: "row panel" }, button, name, name === active && make("small", { className: "quiet" }, "active"));
}

$("change").onclick = () => {
  $("products").replaceChildren(...products.map(choice));
  write($("changeover-problem"), "");
  $("changeover").showModal();
};

$("changeover-form").onsubmit = async event => {
  event.preventDefault();
  const name = new FormData(event.target).get("product");
  try {
    if (name !== active) await demand(`model?${new URLSearchParams({ name })}`, { method: "PUT" });
    $("changeover").close();
  } catch (error) {
    write($("changeover-problem"), capital(error.message));
  }
};
