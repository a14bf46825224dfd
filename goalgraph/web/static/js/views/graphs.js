// The library of saved graphs.
import { Explorer } from "/static/explorer/explorer.js";
import { chatChoices, findChats } from "../parts/current.js";
import { confirmThen, openDialog } from "../parts/dialogs.js";
import { byId, counted, fill, h, icon, notice, working } from "../parts/dom.js";
import { field, options, pickFile, valuesOf } from "../parts/fields.js";
import { download, get, oneAtATime, post, Refusal, send } from "../parts/http.js";
import { agentChoices, offerToLoad } from "../parts/saved_graphs.js";
import { toast } from "../parts/toast.js";

const LIBRARY = "/api/saved_graphs";
const explorer = new Explorer(byId("explorer"));
const ticked = () => [...byId("shelf").querySelectorAll(":checked")].map((box) => box.value);

async function loadIntoAgent(graph) {
  const { chats, current } = await findChats();
  if (!current) throw new Refusal("There is no chat yet. Start one, and choose this graph for one of its agents.");
  const choices = chatChoices(chats);
  const picker = field({ name: "chat", label: "Chat", type: "choice", choices }, current.session_id);
  const chat = picker.querySelector("select");
  async function agentsOfChat() {
    picker.querySelector(".notice")?.remove();
    try {
      return (await get("/get_agents", chat.value)).agents;
    } catch (error) {
      picker.append(notice(error.message));
      return [];
    }
  }
  chat.onchange = oneAtATime(async () => {
    const agent = fill(chat.form.elements.agent); // so that none of the last chat's can be sent meanwhile
    fill(agent, options(agentChoices(await agentsOfChat())));
  });
  async function load(path, body) {
    const agent = chat.form.elements.agent.selectedOptions[0].text;
    const { chat_name } = await post(path, body, chat.value);
    toast(`Loaded ${graph.name} into ${agent} in the chat ${chat_name}.`);
  }
  offerToLoad([graph], await agentsOfChat(), load, picker);
}

const offerToDelete = ({ graph_id, name }) =>
  confirmThen(`Delete ${name}?`, "Agents that started from it keep their own copy.", "Delete", async () => {
    await send("DELETE", `${LIBRARY}/${graph_id}`);
    await list();
  });

function markChosen(graphId) {
  for (const each of byId("shelf").querySelectorAll("button")) each.ariaCurrent = String(each.value === graphId);
}

/** Takes the last graph off the screen, so that it cannot be taken for the one that was asked for. */
function showInstead(message) {
  markChosen(null);
  fill(byId("about"));
  fill(byId("instead"), message);
}

function describe(graph, { isReadable }) {
  const merged = graph.sources?.length > 0 && `Merged from ${graph.sources.join(", ")}`;
  const origin = graph.example ? "An invented example, written by a model" : merged;
  fill(
    byId("about"),
    h("div.title", null, h("h2.clip", null, graph.name), origin && h("p.soft.clip", { title: origin }, origin)),
    isReadable && [
      h("button", { onclick: () => loadIntoAgent(graph) }, "Load into an agent"),
      h("button", { onclick: () => download(`${LIBRARY}/${graph.graph_id}/download`) }, icon("download"), "Download"),
    ],
    !graph.example && h("button.danger", { onclick: () => offerToDelete(graph) }, "Delete"),
  );
}

async function view(graph) {
  const waiting = working(`Drawing ${graph.name}…`);
  showInstead(waiting);
  markChosen(graph.graph_id);
  history.replaceState(null, "", `?graph=${graph.graph_id}`);
  const asData = ({ message }) => ({ error: message });
  const data = graph.error ? graph : await get(`${LIBRARY}/${graph.graph_id}`).catch(asData);
  if (!waiting.isConnected) return; // something else has been asked for since
  if (!data.error) explorer.show(data);
  fill(byId("instead"), data.error && notice(data.error));
  describe(graph, { isReadable: !data.error });
}

function entry(graph) {
  const size = () => `${counted(graph.nodes, "node")}, ${counted(graph.edges, "edge")}`;
  const about = graph.error ? "cannot be read" : `${size()}${graph.example ? " · example" : ""}`;
  const box = h("input", {
    type: "checkbox",
    value: graph.graph_id,
    disabled: Boolean(graph.error),
    ariaLabel: `Select ${graph.name}`,
    onchange: countTicks,
  });
  const state = { value: graph.graph_id, title: graph.name, onclick: () => view(graph) };
  return h("li", null, box, h("button", state, h("span.clip", null, graph.name), h("small.clip", null, about)));
}

function countTicks() {
  const count = ticked().length;
  fill(byId("merge"), count < 2 ? "Tick two or more to merge" : `Merge ${count} graphs`).disabled = count < 2;
}

/** Draws the chosen graph, or else the newest, without waiting for it. */
async function list(chosen) {
  const { graphs, unreadable } = await get(LIBRARY);
  const damaged = Object.entries(unreadable).map(([id, error]) => ({ graph_id: id, name: `Graph ${id}`, error }));
  const all = [...graphs, ...damaged];
  fill(byId("shelf"), all.map(entry));
  countTicks();
  const graph = chosen ? all.find((each) => each.graph_id === chosen) : all[0];
  if (graph) view(graph);
  else showInstead(notice(`There is no saved graph “${chosen}”. It may have been deleted. Choose one from the list.`));
}

async function upload(body) {
  showInstead(working(`Reading ${body.get("file").name}…`));
  try {
    await list((await post(`${LIBRARY}/upload`, body)).graph_id);
  } catch (error) {
    showInstead(notice(error.message));
  }
}

async function merge(form, signal) {
  const merged = await send("POST", `${LIBRARY}/merge`, { graph_ids: ticked(), ...valuesOf(form) }, null, signal);
  list(merged.graph_id); // it is saved, so the dialog closes at once and offers no Cancel
}

const MERGING = [
  [{ name: "name", label: "Name", required: true }, "Merged graph"],
  [
    {
      name: "link_similar",
      label: "Link aims that mean nearly the same",
      type: "boolean",
      help: "This loads the embedding model, which takes a moment.",
    },
    true,
  ],
  [
    {
      name: "namespace",
      label: "Keep each graph's aims apart",
      type: "boolean",
      help: "Otherwise aims of the same name become one node.",
    },
    false,
  ],
];
byId("merge").onclick = () =>
  openDialog(
    "Merge graphs",
    MERGING.map((each) => field(...each)),
    { action: "Merge", submit: merge, abortable: true },
  );
byId("upload").onclick = () => pickFile(".graphml,.xml", upload);
await list(new URLSearchParams(location.search).get("graph"));
