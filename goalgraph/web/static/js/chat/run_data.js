// A chat's runs: download the rows of any of them, start the next, or make a study file.
import { openDialog } from "../parts/dialogs.js";
import { counted, fill, h, icon } from "../parts/dom.js";
import { field, options, valuesOf } from "../parts/fields.js";
import { download } from "../parts/http.js";
import { toast } from "../parts/toast.js";

async function offerNewRun(chat) {
  await chat.saved;
  const help = "The rows that follow export on their own. Earlier rows, the conversation and the graphs stay.";
  openDialog("Start a new run", field({ name: "run_label", label: "Its label", help }, chat.data.settings.run_label), {
    action: "Start",
    async submit(form) {
      const { run_label } = valuesOf(form);
      await chat.act("/reset_run_trail", { run_label });
      if (!run_label.trim()) await chat.save("/update_user_settings", { run_label }); // or it would keep the last
    },
  });
}

/** The present run, the earlier ones from the latest back, and all of them. */
function choicesOf({ runs, turns }) {
  const choice = (value, name, turns) => ({ value, turns, label: `${name}: ${counted(turns, "turn")}` });
  const [present, ...earlier] = runs.toReversed();
  const named = (name, run) => [name, run.run_label].filter(Boolean).join(", ");
  return [
    choice("", named("This run", present), present.turns),
    ...earlier.map((run) => choice(String(run.run), named(`Run ${run.run}`, run), run.turns)),
    ...(earlier.length ? [choice("all", "All runs", turns)] : []),
  ];
}

export function runData(chat) {
  const picker = field({ name: "run", label: "Rows of", type: "choice", choices: [] });
  const which = picker.querySelector("select");
  const fetchFile = (path) => chat.saved.then(() => download(path, chat.id));
  const query = () => ({ "": "", all: "&all_runs=true" })[which.value] ?? `&run=${which.value}`;
  const exports = ["CSV", "JSON"].map((label) => {
    const onclick = () => fetchFile(`/export_run_data?format=${label.toLowerCase()}${query()}`);
    return h("button", { onclick }, icon("download"), label);
  });
  const study = h("button", null, icon("studies"), "Make a study file");
  study.onclick = async () => {
    await fetchFile("/export_study");
    toast("Write your plan in the file, then pass it to goalgraph run.");
  };
  const summary = h("p.soft");
  let [choices, offered, whose] = [[], "", ""];
  which.onchange = () => {
    const { turns } = choices.find((each) => each.value === which.value);
    for (const button of exports) button.disabled = !turns;
  };
  chat.onChange((data) => {
    const played = counted(data.run_turns, "turn");
    fill(summary, `This run has ${played}. A change is saved at once, and written on every later row.`);
    choices = choicesOf(data);
    const chosen = whose === (whose = chat.id) ? which.value : "";
    if (offered !== (offered = JSON.stringify([chat.id, choices]))) fill(which, options(choices, chosen));
    picker.hidden = choices.length === 1;
    which.onchange();
  });
  const next = h("button", { onclick: () => offerNewRun(chat) }, "Start new run");
  return h("div.stack", null, summary, picker, h("div.row", null, exports, next, study));
}
