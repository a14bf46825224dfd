// The state of one chat, and the server's log.
import { chatChoices, findChats } from "../parts/current.js";
import { byId, fill } from "../parts/dom.js";
import { options } from "../parts/fields.js";
import { get, keepUp, oneAtATime, post, save } from "../parts/http.js";

let [offered, lastRefresh] = ["", -Infinity];

/** Text that has not changed is left alone, so that it can be selected. */
function write(box, text, { follow = false } = {}) {
  const wasAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
  if (box.textContent !== text) box.textContent = text;
  if (follow && wasAtEnd) box.scrollTop = box.scrollHeight;
}

/** The chat goes into the address, so that opening another in some other tab does not change this page. */
const keepTo = (chatId) => history.replaceState(null, "", `?chat=${chatId}`);

async function stateText() {
  const { chats, current, unknown } = await findChats();
  const choices = chatChoices(chats);
  const listed = JSON.stringify(chats.map((chat) => [chat.session_id, chat.chat_name]).sort());
  if (offered !== (offered = listed)) fill(byId("chat"), options(choices));
  byId("chat").value = unknown ? "" : current?.session_id;
  if (unknown || !current) return unknown ?? "There is no chat yet.";
  keepTo(current.session_id);
  return JSON.stringify(await get("/api/state", current.session_id), null, 2);
}

const refresh = oneAtATime(async () => {
  write(byId("log"), (await get("/logs")).logs.join("\n") || "The log is empty.", { follow: true });
  write(byId("state"), await stateText());
  lastRefresh = performance.now();
});

// The next poll tries again, says what is wrong, and takes that back once it is mended.
const refreshQuietly = () => refresh().catch(() => {});

keepUp(async () => {
  const seconds = Number(byId("every").value);
  if (seconds && performance.now() - lastRefresh >= 1000 * seconds) await refresh();
  return true;
}, 1000);

byId("chat").onchange = () => {
  keepTo(byId("chat").value);
  return refresh();
};
byId("every").onchange = refreshQuietly;
byId("clear").onclick = () => post("/clear_logs").then(refresh);
byId("save-state").onclick = () => save(new Blob([byId("state").textContent]), "state.json");
byId("save-log").onclick = () => save(new Blob([byId("log").textContent]), "goalgraph.log");
refreshQuietly();
