// Keeps the list of studies, or one study's progress and results, up to date.
import { byId, fill, notice } from "../parts/dom.js";
import { parsed, refreshLiveParts, swap } from "../parts/fragments.js";
import { keepUp, request } from "../parts/http.js";

const results = byId("results");
const isSettled = () => document.querySelector("[data-settled]") !== null;
let stale = false;

async function analyse() {
  stale = false;
  try {
    swap(results, await parsed(await request("GET", results.dataset.source)));
  } catch (error) {
    fill(results, notice(error.message));
  }
}

keepUp(async () => {
  if (isSettled()) return false;
  if (await refreshLiveParts()) stale = true;
  return true;
});

if (results) {
  await analyse();
  if (location.hash === "#sessions") byId("sessions").scrollIntoView();
  keepUp(async () => {
    if (stale) await analyse();
    return stale || !isSettled();
  });
}
