// The list of verdicts, and the search for a part.

import { demand } from "./api.js";
import { $, make, write } from "./dom.js";
import { openVerdict } from "./opened.js";
import { badge, capital, dateOf, joined, markOf, nameOf, timeOf } from "./words.js";

const PAGE = 50, MOST = 1000;
let limit = PAGE, searching = 0, records = false, openedId = null;

export const searchRecord = possible => records = possible;

function row(verdict) {
  const about = joined(verdict.model, verdict.resembles, verdict.backlog && "old file", markOf(verdict));
  return make("button", { value: verdict.id, onclick: () => openVerdict(openedId = verdict.id) },
    badge(verdict.verdict),
    make("span", {}, nameOf(verdict), make("small", {}, about)),
    make("span", {}, timeOf(verdict), make("small", {}, dateOf(verdict))));
}

function note(found, part) {
  const reach = records ? "" : " Without --record, only the latest verdicts of this run are kept.";
  if (found.length) return `The newest first.${reach}`;
  return `Nothing was found.${part ? " Type the whole id, with its capitals." : ""}${reach}`;
}

async function search() {
  const turn = ++searching, part = $("search-part").value.trim(), verdict = $("search-verdict").value;
  const query = new URLSearchParams({ part, limit, ...(verdict && { verdict }) });
  const [found, text] = await demand(`verdicts?${query}`).then(response => response.json())
    .then(found => [found, note(found, part)], error => [[], capital(error.message)]);
  if (turn !== searching) return;
  $("found").replaceChildren(...found.map(row));
  $("more").hidden = found.length < limit || limit >= MOST;
  write($("search-note"), text);
}

function start(event) {
  event.preventDefault();
  limit = PAGE;
  $("found").replaceChildren();
  $("search-part").select(); // so that the next scan of a bar code replaces it
  search();
}

$("find").onclick = event => { $("search").showModal(); start(event); };
$("search-form").onsubmit = start;
$("search-verdict").onchange = () => { limit = PAGE; search(); };
$("more").onclick = () => { limit += PAGE; search(); };
$("opened").addEventListener("close", async () => { // it may have been marked meanwhile
  if (!$("search").open) return;
  await search();
  [...$("found").children].find(button => button.value === openedId)?.focus();
});
