// The live graph beside a chat.
import { Explorer } from "/static/explorer/explorer.js";
import { openDialog, openMenu } from "../parts/dialogs.js";
import { byId, fill, h, icon } from "../parts/dom.js";
import { field, options, valuesOf } from "../parts/fields.js";
import { download, get, oneAtATime, post } from "../parts/http.js";
import { Replay } from "../parts/replay.js";
import { offerToLoad } from "../parts/saved_graphs.js";
import { toast } from "../parts/toast.js";

function offerToSave(chat, agent, turn) {
  const when = turn === null ? "" : ` after turn ${turn}`;
  const name = `${agent.agent_name} in ${chat.data.chat_name}`.slice(0, 120 - when.length) + when;
  openDialog("Save to the library", field({ name: "name", label: "Name", required: true }, name), {
    action: "Save",
    async submit(form) {
      const saved = await post(`/api/saved_graphs/from_agent/${agent.agent_id}`, { ...valuesOf(form), turn }, chat.id);
      toast(`Saved ${saved.name}. It is under Graphs.`);
    },
  });
}

function offerToImport(chat, agent) {
  const others = chat.data.agents.filter((each) => each !== agent);
  const choices = others.map((each) => ({ value: each.agent_id, label: each.agent_name }));
  const fields = [
    field({ name: "source_agent_id", label: "From", type: "choice", choices }),
    field({
      name: "namespace",
      label: "Namespace",
      placeholder: "Optional",
      help: "Keeps its aims apart from those of the same name.",
    }),
  ];
  openDialog(`Add to the graph of ${agent.agent_name}`, fields, {
    action: "Import",
    submit: (form) => chat.act("/import_graph", { agent_id: agent.agent_id, ...valuesOf(form) }),
  });
}

export function graphPanel(chat) {
  const [choice, area] = [h("select", { ariaLabel: "Whose graph" }), h("div")];
  const explorer = new Explorer(area);
  const agent = () => chat.data.agents.find((each) => each.agent_id === choice.value);
  let [shown, moment, offered] = ["", "", ""];
  const earlierTurn = () => (replay.turn < chat.data.turns ? replay.turn : null);
  const shownGraph = () => `${choice.value}${earlierTurn() === null ? "" : `?turn=${earlierTurn()}`}`;
  const draw = oneAtATime(async () => {
    if (!chat.data || !agent()) return;
    const { session_id: id, settings } = chat.data;
    const whose = id + choice.value;
    const data = await get(`/api/agent_graph/${shownGraph()}`, id);
    const empty = settings.aim_system
      ? "The graph grows when the judge rules on an aim: reached, improved on, or ruled out."
      : "The aim system is off, so nothing is added. Turn it on under Decision Graph.";
    explorer.show(data, { grown: shown === whose, empty });
    shown = whose;
  });
  const replay = new Replay(draw);
  const actions = () => ({
    "Download as GraphML": () => download(`/download_graph/${shownGraph()}`, chat.id),
    "Start from a saved graph": async () =>
      offerToLoad((await get("/api/saved_graphs")).graphs, [agent()], (...call) => chat.act(...call)),
    ...(chat.data.agents.length > 1 && { "Import another agent's graph": () => offerToImport(chat, agent()) }),
  });
  const save = h("button", { onclick: () => offerToSave(chat, agent(), earlierTurn()) }, "Save graph");
  const more = h(
    "button.quiet",
    { ariaLabel: "Graph actions", ariaHasPopup: "menu", onclick: () => openMenu(more, actions()) },
    icon("more"),
  );
  choice.onchange = draw;
  fill(byId("graph"), h("header.row", null, choice, save, more), area, replay.element);

  chat.onChange((data) => {
    const choices = data.agents.map((each) => ({ value: each.agent_id, label: `Graph of ${each.agent_name}` }));
    if (offered !== (offered = JSON.stringify(choices))) fill(choice, options(choices, choice.value));
    choice.disabled = save.disabled = more.disabled = area.hidden = !agent();
    replay.extend(data.turns, moment.startsWith(chat.id) ? {} : { toEnd: true });
    const now = [
      chat.id,
      choice.value,
      data.messages.length,
      data.settings.aim_system,
      agent()?.nodes,
      agent()?.edges,
    ].join();
    if (moment !== (moment = now)) draw();
  });
}
