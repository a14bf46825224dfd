// The Decision Graph panel: every run setting, and the run's data.
import { byId, fill, h } from "../parts/dom.js";
import { ownModel } from "../parts/profile.js";
import { INHERITANCE, loadCatalogue, MODEL_GROUPS, SettingsForm } from "../parts/settings.js";
import { runData } from "./run_data.js";

export async function decisionPanel(chat) {
  const notes = { Model: h("div.note"), Judge: h("div.note", null, h("small", null, INHERITANCE)) };
  const group = (name, fields) =>
    MODEL_GROUPS.includes(name)
      ? h("details.group", null, h("summary", null, name), notes[name], fields)
      : h("div.group.stack", { role: "group", ariaLabel: name }, h("h2", null, name), fields);
  const form = new SettingsForm(await loadCatalogue(), group, async (change) => {
    await chat.save(change.agent_id ? "/save_agent_settings" : "/update_user_settings", change);
    return chat.data ?? form;
  });
  fill(byId("settings"), runData(chat), form.element);
  chat.onChange(({ settings, agents }) => {
    form.show(settings, agents);
    const own = (agent) => h("small", null, `${agent.agent_name} has its own: ${ownModel(agent)}.`);
    fill(notes.Model, agents.filter(ownModel).map(own));
  });
}
