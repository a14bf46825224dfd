// The grid of sessions. Its state is its address: a changed filter loads another, and the focus stays where it was.
import { byId } from "../parts/dom.js";
import { refreshLiveParts } from "../parts/fragments.js";
import { keepUp } from "../parts/http.js";

const FOCUS = "cases.focus";
const form = byId("filters");

form.addEventListener("change", (event) => event.target.matches("select") && form.requestSubmit());
form.addEventListener("submit", () => {
  sessionStorage.setItem(FOCUS, document.activeElement.id);
  byId("cases").ariaBusy = "true";
});
form.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) form.reset();
  byId("cases").ariaBusy = null;
});

// A choice may have been made before this script ran.
const isChanged = (select) => select.selectedIndex !== Math.max(0, [...select].findIndex((each) => each.defaultSelected));
if ([...form.querySelectorAll("select")].some(isChanged)) form.requestSubmit();

const focused = byId(sessionStorage.getItem(FOCUS));
sessionStorage.removeItem(FOCUS);
focused?.focus();
if (focused?.matches("input")) focused.setSelectionRange(focused.value.length, focused.value.length);

keepUp(async () => (await refreshLiveParts(), true));
