// Which models a chat and its agents use, and whether they answer.
import { chatChoices, findChats, rememberChat } from "../parts/current.js";
import { avatar, badge, byId, fill, h, notice, table } from "../parts/dom.js";
import { field } from "../parts/fields.js";
import { get, post } from "../parts/http.js";
import { editAgent, ownModel } from "../parts/profile.js";
import { INHERITANCE, loadCatalogue, SettingsForm } from "../parts/settings.js";
import { toast } from "../parts/toast.js";

const ROLES = {
  Model: { role: "actor", title: "The agents' model", words: "It speaks for every agent that has no model of its own." },
  Judge: {
    role: "judge",
    title: "The judge's model",
    words: `It rates turns, plans aims and settles forks. ${INHERITANCE}`,
  },
};
const [catalogue, { chats, current, unknown }] = await Promise.all([loadCatalogue(), findChats()]);
if (unknown) toast(unknown, { failed: true });

async function agentModels(chatId, card = h("section.card.stack")) {
  const { agents } = await get("/get_agents", chatId);
  const row = (agent) => {
    const { agent_id, agent_name: name } = agent;
    const save = (change) => post("/save_agent_settings", change, chatId).then(() => agentModels(chatId, card));
    const edit = h(
      "button.small",
      { ariaLabel: `Edit ${name}`, onclick: () => editAgent(chatId, agent_id, save) },
      "Edit",
    );
    return h(
      "div.row",
      null,
      avatar(name),
      h("span.grow", null, name),
      h("span.soft", null, [!agent.model && "the chat's model", ownModel(agent)].filter(Boolean).join(", ")),
      edit,
    );
  };
  return fill(card, h("h2", null, "Each agent"), agents.map(row));
}

/** A button that asks the role's model for one reply, under the settings that the form shows. */
function connectionTest(role, form, chatId) {
  const outcome = h("div", { role: "status" });
  const button = h("button", { type: "button" }, "Test the connection");
  let edits = 0;
  form.element.addEventListener("change", () => {
    edits += 1;
    fill(outcome);
  });
  button.onclick = async () => {
    const editsBefore = edits;
    button.disabled = true;
    await form.saved;
    fill(outcome, h("span.soft", null, "Asking… A local model loads first, and downloads on its first use."));
    const shown = catalogue.fields.filter(({ group }) => group in ROLES).map(({ name }) => [name, form.settings[name]]);
    const body = { role, ...Object.fromEntries(shown) };
    const { success, model, message } = await post("/test_llm_configuration", body, chatId).catch((error) => error);
    const result = success ? notice(`${model} answered: ${message}`, "good") : notice(message);
    fill(outcome, edits === editsBefore && result);
    button.disabled = false;
  };
  return h("div.stack", null, h("div.row", null, button), outcome);
}

async function chatModels(chatId) {
  const cards = new Map();
  const group = (name, fields) => {
    if (!(name in ROLES)) return null;
    const { role, title, words } = ROLES[name];
    const about = h("div", null, h("h2", null, title), h("p.soft", null, words));
    return cards.set(role, h("section.card.stack", { ariaLabel: title }, about, fields)).get(role);
  };
  const form = new SettingsForm(catalogue, group, (change) => post("/update_llm_settings", change, chatId));
  for (const [role, card] of cards) card.append(connectionTest(role, form, chatId));
  form.element.className = "columns";
  form.show((await get("/get_session_settings", chatId)).settings);
  return [form.element, await agentModels(chatId)];
}

let picked = null;
async function showChat(chatId) {
  picked = chatId;
  fill(chosen);
  const unreadable = (error) => [notice(error.message), h("a", { href: `/?chat=${chatId}` }, "Go to this chat")];
  const content = await chatModels(chatId).catch(unreadable);
  if (picked === chatId) fill(chosen, content);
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
const leftOut = catalogue.unreadable.map((reason) => notice(reason, "warning"));
fill(byId("providers"), h("div.stack", null, leftOut, table(["provider", "state", "some of its models"], rows)));

const chosen = h("div.stack");
if (current) {
  const choices = chatChoices(chats);
  const about = { name: "chat", label: "Models of the chat", type: "choice", choices, wide: true };
  const picker = field(about, current.session_id);
  picker.onchange = ({ target }) => {
    rememberChat(target.value);
    history.replaceState(null, "", `?chat=${target.value}`);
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
