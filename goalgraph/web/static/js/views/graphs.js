// The library of saved graphs.
import { Explorer } from "/static/explorer/explorer.js";
import { findChats } from "../parts/current.js";
import { confirmThen, openDialog } from "../parts/dialogs.js";
import { byId, counted, fill, h, icon } from "../parts/dom.js";
import { field, pickFile, valuesOf } from "../parts/fields.js";
import { download, get, oneAtATime, post, Refusal, send } from "../parts/http.js";
import { offerToLoad } from "../parts/saved_graphs.js";
import { toast } from "../parts/toast.js";

const LIBRARY = "/api/saved_graphs";
const explorer = new Explorer(byId("explorer"));
const ticked = () => [...byId("shelf").querySelectorAll(":checked")].map((box) => box.value);

async function loadIntoAgent(graph) {
  const { current } = await findChats();
  if (!current) throw new Refusal("There is no chat yet. Start one, and choose this graph for one of its agents.");
  const { agents } = await get("/get_agents", current.session_id);
  offerToLoad([graph], agents, async (path, body) => {
    await post(path, body, current.session_id);
    toast(`Loaded in the chat ${current.chat_name}.`);
  });
}

const offerToDelete = ({ graph_id, name }) =>
  confirmThen(`Delete ${name}?`, "Agents that started from it keep their own copy.", "Delete", async () => {
    await send("DELETE", `${LIBRARY}/${graph_id}`);
    await list();
  });

const view = oneAtATime(async (graph) => {
  const path = `${LIBRARY}/${graph.graph_id}`;
  explorer.show(await get(path));
  const merged = graph.sources.length > 0 && `Merged from ${graph.sources.join(", ")}`;
  const origin = graph.example ? "An invented example, written by a model" : merged;
  fill(
    byId("about"),
    h("div.title", null, h("h2.clip", null, graph.name), origin && h("p.soft.clip", { title: origin }, origin)),
    h("button", { onclick: () => loadIntoAgent(graph) }, "Load into an agent"),
    h("button", { onclick: () => download(`${path}/download`) }, icon("download"), "Download"),
    !graph.example && h("button.danger", { onclick: () => offerToDelete(graph) }, "Delete"),
  );
  for (const each of byId("shelf").querySelectorAll("button")) each.ariaCurrent = String(each.value === graph.graph_id);
  history.replaceState(null, "", `?graph=${graph.graph_id}`);
});

function entry(graph) {
  const size = `${counted(graph.nodes, "node")}, ${counted(graph.edges, "edge")}${graph.example ? " · example" : ""}`;
  const box = h("input", {
    type: "checkbox",
    value: graph.graph_id,
    ariaLabel: `Select ${graph.name}`,
    onchange: countTicks,
  });
  const state = { value: graph.graph_id, title: graph.name, onclick: () => view(graph) };
  return h("li", null, box, h("button", state, h("span.clip", null, graph.name), h("small.clip", null, size)));
}

function countTicks() {
  const count = ticked().length;
  fill(byId("merge"), count < 2 ? "Tick two or more to merge" : `Merge ${count} graphs`).disabled = count < 2;
}

async function list(chosen) {
  const { graphs } = await get(LIBRARY);
  fill(byId("shelf"), graphs.map(entry));
  countTicks();
  await view(graphs.find((graph) => graph.graph_id === chosen) ?? graphs[0]);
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
    {
      action: "Merge",
      submit: async (form) =>
        list((await post(`${LIBRARY}/merge`, { graph_ids: ticked(), ...valuesOf(form) })).graph_id),
    },
  );
byId("upload").onclick = () =>
  pickFile(".graphml,.xml", async (body) => list((await post(`${LIBRARY}/upload`, body)).graph_id));
await list(new URLSearchParams(location.search).get("graph"));
