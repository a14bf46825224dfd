// The Decision Graph panel: every run setting, and the run's data.
import { openDialog } from "../parts/dialogs.js";
import { byId, counted, fill, h, icon } from "../parts/dom.js";
import { field, valuesOf } from "../parts/fields.js";
import { download, post } from "../parts/http.js";
import { loadCatalogue, MODEL_GROUPS, SettingsForm } from "../parts/settings.js";
import { toast } from "../parts/toast.js";

const group = (name, fields) =>
  MODEL_GROUPS.includes(name)
    ? h("details.group", null, h("summary", null, name), fields)
    : h("div.group.stack", { role: "group", ariaLabel: name }, h("h2", null, name), fields);

function offerNewRun(chat) {
  const help = "The rows that follow export on their own. The conversation and the graphs stay.";
  openDialog("Start a new run", field({ name: "run_label", label: "Its label", help }, chat.data.settings.run_label), {
    action: "Start",
    submit: (form) => chat.act("/reset_run_trail", valuesOf(form)),
  });
}

export async function decisionPanel(chat) {
  const form = new SettingsForm(await loadCatalogue(), group, async (change) => {
    const saved = await post("/update_user_settings", change, chat.id);
    await chat.refresh();
    return saved;
  });
  const fetcher = (label, path) => h("button", { onclick: () => download(path, chat.id) }, icon("download"), label);
  const exports = [fetcher("CSV", "/export_run_data"), fetcher("JSON", "/export_run_data?format=json")];
  const study = h("button", null, icon("studies"), "Make a study file");
  study.onclick = async () => {
    await download("/export_study", chat.id);
    toast("Write your plan in the file, then pass it to goalgraph run.");
  };
  const summary = h("p.soft");
  const actions = h(
    "div.row",
    null,
    exports,
    h("button", { onclick: () => offerNewRun(chat) }, "Start new run"),
    study,
  );
  fill(byId("settings"), h("div.stack", null, summary, actions), form.element);
  chat.onChange((data) => {
    fill(
      summary,
      `This run has ${counted(data.run_turns, "turn")}. A change is saved at once, and written on every later row.`,
    );
    for (const button of exports) button.disabled = !data.run_turns;
    form.show(data.settings);
  });
}
