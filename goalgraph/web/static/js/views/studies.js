// Keeps the list of studies, or one study's page, up to date. A study that has ended may yet be amended or labelled.
import { byId, fill, notice } from "../parts/dom.js";
import { parsed, refreshLiveParts, swap } from "../parts/fragments.js";
import { keepUp, request } from "../parts/http.js";

const results = byId("results");
let analysed = null; // the stamp of the files that the results are of

/** Results that cannot be renewed stay, under a notice that says so, and are asked for again. */
async function analyse() {
  const { stamp } = byId("status").dataset;
  if (stamp === analysed) return true;
  try {
    swap(results, await parsed(await request("GET", results.dataset.source)));
    analysed = stamp;
    fill(byId("trouble"));
  } catch (error) {
    const words = `The results cannot be brought up to date. ${error.message}`;
    if (byId("trouble").textContent !== words) fill(byId("trouble"), notice(words));
    byId("analysing")?.remove();
  }
  return true;
}

keepUp(async () => (await refreshLiveParts(), true), 1000);
if (results) {
  fetch(`${location.pathname}/cases`).catch(() => {}); // so that the server has read the sessions before they are asked for
  await analyse();
  keepUp(analyse, 500);
}
