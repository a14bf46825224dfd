// The footer of a chat: what to say and as whom, how many turns, Play and Stop, and undo.
import { byId, fill, icon } from "../parts/dom.js";
import { options } from "../parts/fields.js";

// Each chat has a draft of its own in each tab, which outlasts a visit to another page.
const draftOf = (id) => JSON.parse(sessionStorage.getItem(`draft ${id}`)) ?? { text: "", agent: "" };
const keepDraft = (id, draft) => sessionStorage.setItem(`draft ${id}`, JSON.stringify(draft));

export function composer(chat) {
  const form = byId("composer");
  const { message, speaker, turns, rapid, undo, play } = form.elements;
  const isTalk = () => chat.data.chat_mode === "you_agent" && chat.data.task === "chat";

  function describe() {
    const action = chat.playing ? "Stop" : speaker.value || isTalk() ? "Send" : "Play";
    if (play.textContent !== action) fill(play, action !== "Send" && icon(action.toLowerCase()), action);
    const asMyself = isTalk() ? "Write a message" : "Narrate what happens next, or just press Play";
    message.placeholder = speaker.value ? `Answer for ${speaker.selectedOptions[0].text}` : asMyself;
    turns.parentElement.hidden = rapid.parentElement.hidden = Boolean(speaker.value) || isTalk();
    turns.disabled = turns.parentElement.hidden;
    message.required = Boolean(speaker.value);
    play.formNoValidate = chat.playing;
    undo.disabled = chat.playing || !chat.data.can_undo;
  }

  async function submit() {
    const [id, text, agent] = [chat.id, message.value, speaker.value];
    await chat.saved;
    if (chat.id !== id) return;
    const pace = isTalk() ? {} : { max_turns: turns.valueAsNumber || null, fast_graph_run: rapid.checked };
    if (agent) await chat.act("/respond_as_agent", { agent_id: agent, message: text });
    else await chat.act("/submit", { user_message: text, ...pace });
    if (draftOf(id).text === text) keepDraft(id, { ...draftOf(id), text: "" });
    if (chat.id !== id) return;
    if (message.value === text) message.value = "";
    byId("scroller").scrollTop = byId("scroller").scrollHeight;
    if (!agent) chat.play();
  }

  const takeBack = () =>
    chat
      .act("/delete_last_response", { messages_seen: chat.data.messages.length })
      .catch((error) => chat.refresh().then(() => Promise.reject(error)));

  let sending = false;
  async function send(work) {
    if (sending) return;
    sending = true;
    await work().finally(() => (sending = false));
  }
  form.onsubmit = (event) => {
    event.preventDefault();
    send(() => (chat.playing ? chat.stop() : submit()));
  };
  // By the second click of a double click, Send has become Stop, and Undo is about another turn.
  const isRepeat = (click) => click.detail > 1;
  play.onclick = (click) => {
    if (isRepeat(click)) click.preventDefault();
  };
  undo.onclick = (click) => isRepeat(click) || send(takeBack);
  message.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!chat.playing) form.requestSubmit();
  };
  message.oninput = speaker.onchange = () => {
    keepDraft(chat.id, { text: message.value, agent: speaker.value });
    describe();
  };

  let [drafted, offered, planned, paced] = ["", "", "", ""];
  chat.onChange((data) => {
    const myself = { value: "", label: data.chat_mode === "you_agent" ? data.user_name : "Narrator" };
    const choices = [myself, ...data.agents.map((agent) => ({ value: agent.agent_id, label: agent.agent_name }))];
    const { text, agent } = draftOf(chat.id);
    if (drafted !== (drafted = chat.id)) message.value = text;
    if (offered !== (offered = JSON.stringify([chat.id, choices]))) fill(speaker, options(choices, agent));
    if (planned !== (planned = chat.id + data.settings.max_turns)) turns.value = data.settings.max_turns;
    if (paced !== (paced = chat.id + data.fast_graph_run)) rapid.checked = data.fast_graph_run;
    describe();
  });
}
