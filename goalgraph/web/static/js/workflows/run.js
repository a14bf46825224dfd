// A run's page: follows the run, and answers, stops or carries it on.
import { byId } from "../parts/dom.js";
import { valuesOf } from "../parts/fields.js";
import { refreshLiveParts } from "../parts/fragments.js";
import { keepUp, oneAtATime, post, request } from "../parts/http.js";
import { openInEditor } from "./drafts.js";

const refresh = oneAtATime(refreshLiveParts);
const tell = (action, body) => post(`${location.pathname}/${action}`, body).finally(refresh);

const clicks = {
  stop: () => tell("stop"),
  edit: async () => openInEditor(await (await request("GET", `${location.pathname}/document`)).text()),
};
byId("heading").onclick = ({ target }) => clicks[target.closest("button")?.id]?.();

byId("next").onsubmit = (event) => {
  event.preventDefault();
  return tell("carry-on", { ...valuesOf(event.target), option: event.submitter.value });
};

const goesOn = () => !byId("heading").hasAttribute("data-settled");
if (goesOn()) keepUp(() => refresh().then(goesOn), 700);
