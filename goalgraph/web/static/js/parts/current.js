// Which chat a page is about: the one in the address, else the one last opened, else the newest.
import { get } from "./http.js";

export async function findChats() {
  const { chats } = await get("/get_past_chats");
  const readable = chats.filter((chat) => !chat.error);
  const wanted = [new URLSearchParams(location.search).get("chat"), localStorage.getItem("chat")];
  const [current] = [...wanted.flatMap((id) => readable.filter((chat) => chat.session_id === id)), ...readable];
  return { chats, current };
}

export const rememberChat = (id) => localStorage.setItem("chat", id);
