// Starting an agent from a saved graph, which the chat and the library both offer.
import { openDialog } from "./dialogs.js";
import { counted } from "./dom.js";
import { field, valuesOf } from "./fields.js";

export const graphChoices = (graphs) =>
  graphs.map(({ graph_id, name, nodes }) => ({ value: graph_id, label: `${name} (${counted(nodes, "node")})` }));

export const TRUST = {
  name: "trust",
  label: "Trust its verdicts",
  type: "boolean",
  wide: true,
  help: "Only if the set-up is the same. Otherwise the agent is told that they are unverified, and may test them again.",
};

export const agentChoices = (agents) => agents.map((agent) => ({ value: agent.agent_id, label: agent.agent_name }));

/** `send(path, body)` posts to the chat that the `agents` are in. `chatField` lets the user choose that chat. */
export function offerToLoad(graphs, agents, send, chatField) {
  const help = "It replaces the agent's own graph. Undo in the chat takes that back.";
  const content = [
    field({ name: "graph", label: "Graph", type: "choice", choices: graphChoices(graphs) }),
    chatField,
    field({ name: "agent", label: "Agent", type: "choice", choices: agentChoices(agents), required: true, help }),
    field(TRUST),
  ];
  openDialog("Start an agent from a graph", content, {
    action: "Load",
    submit(form) {
      const { graph, agent, trust } = valuesOf(form);
      return send(`/api/saved_graphs/${graph}/load_into/${agent}`, { trust });
    },
  });
}
