// The agents in a chat: add, edit, mute, answer for, remove.
import { confirmThen, openDialog, openMenu } from "../parts/dialogs.js";
import { avatar, byId, fill, h, icon } from "../parts/dom.js";
import { field } from "../parts/fields.js";
import { get } from "../parts/http.js";
import { editAgent, writeProfile } from "../parts/profile.js";

function answerFor(agent_id) {
  const { speaker, message } = byId("composer").elements;
  speaker.value = agent_id;
  speaker.dispatchEvent(new Event("change"));
  message.focus();
}

function member(chat, agent) {
  const { agent_id, agent_name: name, muted } = agent;
  const actions = {
    [muted ? "Unmute" : "Mute"]: () => chat.act("/toggle_agent_mute", { agent_id, muted: !muted }),
    "Answer for this agent": () => answerFor(agent_id),
    Edit: () => editAgent(chat.id, agent_id, (change) => chat.act("/save_agent_settings", change)),
    Remove: () =>
      confirmThen(`Remove ${name}?`, "Its graph leaves the chat with it.", "Remove", () =>
        chat.act("/delete_agent", { agent_id }),
      ),
  };
  const state = { ariaHasPopup: "menu", title: `Goal: ${agent.goal}`, onclick: () => openMenu(button, actions) };
  const button = h(
    muted ? "button.member.muted" : "button.member",
    state,
    avatar(name),
    h("span.clip", null, name),
    muted && h("small", null, "muted"),
  );
  return button;
}

async function offerAgents(chat, anchor) {
  const { presets } = await get("/api/agent_library");
  const write = () => writeProfile("Add an agent", "Add", (profile) => chat.act("/add_agent", profile));
  const choices = presets.map((preset) => ({ value: preset.preset_id, label: preset.agent_name }));
  const pick = () =>
    openDialog("Add an agent", field({ name: "preset", label: "Preset", type: "choice", choices }), {
      action: "Add",
      submit: (form) => chat.act("/add_agent", { preset_id: form.elements.preset.value }),
    });
  if (presets.length) openMenu(anchor, { "From the library": pick, "A new one": write });
  else await write();
}

export function cast(chat) {
  const row = byId("cast");
  const add = h("button.quiet.small", { onclick: () => offerAgents(chat, add) }, icon("plus"), "Add agent");
  let drawn = "";
  chat.onChange(({ agents }) => {
    const profiles = JSON.stringify([chat.id, agents.map(({ aim, nodes, edges, ...profile }) => profile)]);
    if (profiles === drawn) return;
    drawn = profiles;
    const focused = [...row.children].indexOf(document.activeElement);
    fill(
      row,
      agents.map((agent) => member(chat, agent)),
      add,
    ).children[focused]?.focus();
  });
}
