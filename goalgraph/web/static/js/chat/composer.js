// The footer of a chat: what to say and as whom, how many turns, Play and Stop, and undo.
import { byId, fill, icon } from "../parts/dom.js";
import { options } from "../parts/fields.js";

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
    const [text, agent] = [message.value, speaker.value];
    const pace = isTalk() ? {} : { max_turns: turns.valueAsNumber || null, fast_graph_run: rapid.checked };
    if (agent) await chat.act("/respond_as_agent", { agent_id: agent, message: text });
    else await chat.act("/submit", { user_message: text, ...pace });
    if (message.value === text) message.value = "";
    byId("scroller").scrollTop = byId("scroller").scrollHeight;
    if (!agent) chat.play();
  }

  let sending = false;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (sending) return;
    sending = true;
    await (chat.playing ? chat.stop() : submit()).finally(() => (sending = false));
  };
  message.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!chat.playing) form.requestSubmit();
  };
  speaker.onchange = describe;
  undo.onclick = () => chat.act("/delete_last_response");

  let [offered, planned, paced] = ["", "", ""];
  chat.onChange((data) => {
    const myself = { value: "", label: data.chat_mode === "you_agent" ? data.user_name : "Narrator" };
    const choices = [myself, ...data.agents.map((agent) => ({ value: agent.agent_id, label: agent.agent_name }))];
    if (offered !== (offered = JSON.stringify(choices))) fill(speaker, options(choices, speaker.value));
    if (planned !== (planned = chat.id + data.settings.max_turns)) turns.value = data.settings.max_turns;
    if (paced !== (paced = chat.id + data.fast_graph_run)) rapid.checked = data.fast_graph_run;
    describe();
  });
}
