// Which models a chat and its agents use, and whether they answer.
import { findChats, rememberChat } from "../parts/current.js";
import { avatar, badge, byId, fill, h, table } from "../parts/dom.js";
import { field } from "../parts/fields.js";
import { get, post } from "../parts/http.js";
import { editProfile, modelOf } from "../parts/profile.js";
import { connectionTest, loadCatalogue, SettingsForm } from "../parts/settings.js";

const ROLES = {
  Model: { prefix: "", title: "The agents' model", words: "It speaks for every agent that has no model of its own." },
  Judge: { prefix: "judge_", title: "The judge's model", words: "It rates turns, plans aims and settles forks." },
};
const [catalogue, { chats, current }] = await Promise.all([loadCatalogue(), findChats()]);

async function agentModels(chatId, card = h("section.card.stack")) {
  const { agents } = await get("/get_agents", chatId);
  const row = (agent) => {
    const { agent_id, agent_name: name } = agent;
    const save = (profile) =>
      post("/save_agent_settings", { agent_id, ...profile }, chatId).then(() => agentModels(chatId, card));
    const edit = h(
      "button.small",
      { ariaLabel: `Edit ${name}`, onclick: () => editProfile(`Edit ${name}`, agent, "Save", save) },
      "Edit",
    );
    return h(
      "div.row",
      null,
      avatar(name),
      h("span.grow", null, name),
      h("span.soft", null, modelOf(agent) ?? "the chat's model"),
      edit,
    );
  };
  return fill(card, h("h2", null, "Each agent"), agents.map(row));
}

async function showChat(chatId) {
  const group = (name, fields) => {
    if (!(name in ROLES)) return null;
    const { prefix, title, words } = ROLES[name];
    const own = () => (form.settings[`${prefix}model`] ? prefix : "");
    const test = connectionTest(
      () => ({ provider: form.settings[`${own()}provider`], model: form.settings[`${own()}model`] }),
      chatId,
    );
    return h(
      "section.card.stack",
      { ariaLabel: title },
      h("div", null, h("h2", null, title), h("p.soft", null, words)),
      fields,
      test,
    );
  };
  const form = new SettingsForm(catalogue, group, (change) => post("/update_llm_settings", change, chatId));
  form.element.className = "columns";
  form.show((await get("/get_session_settings", chatId)).settings);
  fill(chosen, form.element, await agentModels(chatId));
}

const UNSET = { chatgpt: "log in first; the connection test gives the command" };
const state = ({ id, ready, key_variable: variable }) =>
  ready
    ? badge("ready", "good")
    : h("span.soft", null, variable ? ["set ", h("code", null, variable), " and restart"] : (UNSET[id] ?? "not set up"));
const rows = catalogue.providers.map((provider) => [
  provider.name,
  state(provider),
  h("small", null, provider.models.join(", ")),
]);
fill(byId("providers"), table(["provider", "state", "some of its models"], rows));

const chosen = h("div.stack");
if (current) {
  const choices = chats
    .filter((chat) => !chat.error)
    .map((chat) => ({ value: chat.session_id, label: chat.chat_name }));
  const picker = field({ name: "chat", label: "Models of the chat", type: "choice", choices }, current.session_id);
  picker.onchange = ({ target }) => {
    rememberChat(target.value);
    return showChat(target.value);
  };
  fill(byId("models"), h("div.fields", null, picker), chosen);
  await showChat(current.session_id);
} else {
  fill(
    byId("models"),
    h(
      "p.notice",
      null,
      "Models are chosen for each chat. ",
      h("a", { href: "/" }, "Start a chat"),
      ", then choose and test its models here.",
    ),
  );
}
