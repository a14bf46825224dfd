// Which chat a page is about: the one in the address, else the one last opened, else the newest.
import { get } from "./http.js";

/** `unknown` is a sentence for the user, if the address names a chat that cannot be opened. */
export async function findChats() {
  const { chats } = await get("/get_past_chats");
  const readable = chats.filter((chat) => !chat.error);
  const named = new URLSearchParams(location.search).get("chat");
  const wanted = [named, localStorage.getItem("chat")];
  const [current] = [...wanted.flatMap((id) => readable.filter((chat) => chat.session_id === id)), ...readable];
  const damage = chats.find((chat) => chat.session_id === named)?.error;
  const why = damage ?? `There is no chat “${named}”. It may have been deleted.`;
  return { chats, current, unknown: named && current?.session_id !== named ? why : null };
}

export const rememberChat = (id) => localStorage.setItem("chat", id);

/** For a list to choose from. Chats often share a name, so each has the time that it last changed. */
export function chatChoices(chats) {
  const when = (chat) => new Date(1000 * chat.updated).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const readable = chats.filter((chat) => !chat.error);
  return readable.map((chat) => ({ value: chat.session_id, label: `${chat.chat_name} (${when(chat)})` }));
}
