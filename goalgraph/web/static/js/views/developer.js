// The state of the chat last opened, and the server's log.
import { findChats } from "../parts/current.js";
import { byId } from "../parts/dom.js";
import { get, post, save } from "../parts/http.js";

let timer = null;

/** Text that has not changed is left alone, so that it can be selected. */
function write(box, text, { follow = false } = {}) {
  const wasAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
  if (box.textContent !== text) box.textContent = text;
  if (follow && wasAtEnd) box.scrollTop = box.scrollHeight;
}

async function refresh() {
  const [{ current }, { logs }] = await Promise.all([findChats(), get("/logs")]);
  write(
    byId("state"),
    current ? JSON.stringify(await get("/api/state", current.session_id), null, 2) : "There is no chat yet.",
  );
  write(byId("log"), logs.join("\n") || "The log is empty.", { follow: true });
  clearTimeout(timer);
  if (byId("every").value !== "0") timer = setTimeout(refresh, 1000 * byId("every").value);
}

byId("every").onchange = refresh;
byId("clear").onclick = () => post("/clear_logs").then(refresh);
byId("save-state").onclick = () => save(new Blob([byId("state").textContent]), "state.json");
byId("save-log").onclick = () => save(new Blob([byId("log").textContent]), "goalgraph.log");
await refresh();
