// The conversation, and a line that says what is going on.
import { byId, emptyState, fill, h, notice } from "../parts/dom.js";
import { get } from "../parts/http.js";
import { showPrompts } from "../parts/prompts.js";
import { review, said, turnCard, turnHeader } from "../parts/turn.js";

const ASIDES = { narrator: "Narrator", scene: "Scene", graph: "Graph" };

function message(chat, { kind, speaker, text, turn, row }) {
  if (kind in ASIDES) return h("p.aside-line", { dir: "auto" }, h("b", null, ASIDES[kind]), text);
  if (kind !== "agent") return turnCard(speaker, null, said(text));
  if (!row) return turnCard(speaker, h("small", null, "written by you"), said(text));
  const open = async () =>
    showPrompts(
      `Turn ${turn}: ${speaker}`,
      { ...(await get(`/api/turns/${turn}`, chat.id)), recalled: row.recalled ?? [] },
      row,
    );
  return turnCard(speaker, turnHeader(turn, row, open), said(text), review(row));
}

function situation(chat, data) {
  const nextId = (chat.playing && chat.speakerId) || data.next_agent_id;
  const next = data.agents.find((agent) => agent.agent_id === nextId);
  const count = data.max_generations > 1 ? ` (${data.current_generation + 1} of ${data.max_generations})` : "";
  if (chat.failure) return notice(chat.failure);
  if (chat.playing)
    return h("p.activity", null, chat.activity || `${next?.agent_name ?? "An agent"} is thinking…${count}`);
  if (data.solved) return notice("Solved.", "good");
  if (!next)
    return notice(data.agents.length ? "Every agent is muted. Unmute one above." : "Add an agent above.", "warning");
  if (data.messages.some((each) => each.kind !== "scene")) return null;
  return data.chat_mode === "you_agent" && data.task === "chat"
    ? emptyState("chat", "Say something", "The agent answers in character, while it pursues its own goal.")
    : emptyState(
        "play",
        "Ready when you are",
        "Set the scene as narrator if you like, choose how many turns, and press Play.",
      );
}

export function transcript(chat) {
  const [scroller, list] = [byId("scroller"), byId("messages")];
  let drawn = [];
  chat.onChange((data) => {
    const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
    const keys = data.messages.map(({ kind, speaker, turn, text }) => [chat.id, kind, speaker, turn, text].join());
    const differs = keys.findIndex((key, index) => key !== drawn[index]);
    const kept = differs < 0 ? keys.length : differs;
    for (const stale of [...list.children].slice(kept)) stale.remove();
    for (const each of data.messages.slice(kept)) list.append(message(chat, each));
    drawn = keys;
    fill(byId("activity"), situation(chat, data));
    if (wasAtEnd || kept === 0) scroller.scrollTop = scroller.scrollHeight;
  });
}
