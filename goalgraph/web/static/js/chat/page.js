// The chat page: the list of chats, the open one's header, and its parts.
import { findChats, rememberChat } from "../parts/current.js";
import { confirmThen, openDialog, openMenu } from "../parts/dialogs.js";
import { badge, byId, fill, h, notice } from "../parts/dom.js";
import { field, valuesOf } from "../parts/fields.js";
import { download, get, post } from "../parts/http.js";
import { wireTabs } from "../parts/tabs.js";
import { toast } from "../parts/toast.js";
import { cast } from "./cast.js";
import { composer } from "./composer.js";
import { decisionPanel } from "./decision_panel.js";
import { graphPanel } from "./graph_panel.js";
import { offerDelete, offerReset } from "./losses.js";
import { offerNewChat } from "./new_chat.js";
import { OpenChat } from "./open_chat.js";
import { transcript } from "./transcript.js";

const chat = new OpenChat();
const inAddress = () => new URLSearchParams(location.search).get("chat");

function showOnly(part, id) {
  for (const each of ["welcome", "unreadable", "workspace"]) byId(each).hidden = each !== part;
  history.replaceState(null, "", id ? `?chat=${id}` : "/");
  document.title = "Chat · GoalGraph";
}

async function open(data) {
  showOnly(data ? "workspace" : "welcome", data?.session_id);
  chat.show(data);
  if (data) rememberChat(data.session_id);
  if (data?.generating) chat.follow();
  await listChats();
}

async function openStored(id) {
  const loaded = await get(`/load_chat/${encodeURIComponent(id)}`).catch((error) => error);
  if (!(loaded instanceof Error)) return open(loaded);
  const stored = (await listChats()).find((each) => each.session_id === id);
  if (!stored) throw loaded;
  showOnly("unreadable", id);
  chat.show(null);
  fill(byId("damage"), loaded.message);
  byId("delete-unreadable").onclick = () =>
    confirmThen(`Delete ${stored.chat_name}?`, "All its files are erased for good.", "Delete", () => remove(id));
  await listChats();
}

async function openLast() {
  const { chats, current, unknown } = await findChats();
  const named = chats.find((each) => each.session_id === inAddress());
  if (unknown && !named) toast(unknown, { failed: true });
  const last = named ?? current;
  await (last ? openStored(last.session_id) : open(null));
}

async function remove(id) {
  await post("/delete_chat", {}, id);
  chat.show(null);
  history.replaceState(null, "", "/");
  await openLast();
}

async function listChats() {
  const entry = ({ session_id: id, chat_name, task, updated, error }) => {
    const state = { ariaCurrent: String(id === inAddress()), title: chat_name, onclick: () => openStored(id) };
    const when = new Date(1000 * updated).toLocaleString([], {
      month: "short",
      day: "numeric",
      hour: "numeric",
      minute: "2-digit",
    });
    const about = h("small.clip", null, error ? "Cannot be read" : task === "chat" ? when : `${when} · ${task}`);
    return h("li", null, h("button", state, h("span.clip", null, chat_name), about));
  };
  const { chats } = await findChats();
  const hadFocus = byId("chats").contains(document.activeElement);
  fill(byId("chats"), chats.map(entry));
  if (hadFocus) byId("chats").querySelector('[aria-current="true"]')?.focus();
  return chats;
}

const actions = {
  Rename: () =>
    openDialog("Rename the chat", field({ name: "chat_name", label: "Name", required: true }, chat.data.chat_name), {
      action: "Rename",
      submit: (form) => chat.act("/rename_chat", valuesOf(form)),
    }),
  Duplicate: () => chat.saved.then(() => post("/duplicate", {}, chat.id)).then(open),
  "Export as JSON": () => download("/export_chat_json", chat.id),
  Reset: () => offerReset(chat),
  Delete: () => offerDelete(chat, () => remove(chat.id)),
};

let listed = "";
chat.onChange((data) => {
  document.title = `${data.chat_name} · GoalGraph`;
  fill(byId("chat-name"), data.chat_name);
  fill(byId("chat-marks"), data.simulated && badge("simulated"));
  byId("mode").value = data.chat_mode;
  if (listed !== (listed = data.chat_name + data.task)) listChats();
});
byId("mode").onchange = ({ target }) =>
  chat.act("/set_chat_mode", { chat_mode: target.value }).finally(() => chat.show(chat.data));
byId("chat-actions").onclick = () => openMenu(byId("chat-actions"), actions);
byId("new-chat").onclick = byId("first-chat").onclick = () => offerNewChat(open);

// Another tab or a script may have played on, and Undo must not take back a turn that was never shown.
addEventListener("focus", () => chat.data && !chat.playing && chat.refresh());

// On a narrow screen the conversation is a tab too.
const selectTab = wireTabs(byId("tabs"));
const narrow = matchMedia("(width < 1080px)");
narrow.onchange = () => selectTab(narrow.matches ? "talk" : "graph");
narrow.onchange();

for (const part of [cast, transcript, composer, graphPanel]) part(chat);
await decisionPanel(chat).catch((error) => fill(byId("settings"), notice(error.message)));
await openLast();
