// What Reset and Delete would erase, said before they do, with a way to keep the rows.
import { openDialog } from "../parts/dialogs.js";
import { counted, h, icon } from "../parts/dom.js";
import { download } from "../parts/http.js";

function rowsAtStake(chat) {
  const { turns, runs } = chat.data;
  const played = runs.filter((run) => run.turns).length;
  const keep = { type: "button", onclick: () => download("/export_run_data?all_runs=true", chat.id) };
  const words = `It also erases the run data: ${counted(turns, "row")} of ${counted(played, "run")}.`;
  return turns > 0 && [h("p", null, words), h("div.row", null, h("button", keep, icon("download"), "Download the rows"))];
}

/** Reset goes back to before the first line, so a graph that was loaded earlier stays. */
function graphsKept({ messages, agents }) {
  const firstLine = messages.findIndex(({ kind }) => kind !== "graph");
  const loaded = messages.slice(0, firstLine < 0 ? undefined : firstLine).map((each) => each.agent_id);
  return agents
    .filter((agent) => loaded.includes(agent.agent_id))
    .map((agent) => ` ${agent.agent_name} keeps the graph that was loaded before the first line.`);
}

// Each looks at the chat afresh, since another tab may have played on.
export async function offerReset(chat) {
  await chat.refresh();
  const content = [
    h("p", null, "This erases the messages, and all that the agents' graphs have gained since the first line."),
    rowsAtStake(chat),
    h("p.soft", null, "The agents and settings stay.", graphsKept(chat.data)),
  ];
  openDialog("Reset the chat?", content, { action: "Reset", submit: () => chat.act("/reset") });
}

export async function offerDelete(chat, remove) {
  await chat.refresh();
  const content = [
    h("p", null, "This erases the chat, with its agents and their graphs, and cannot be undone."),
    rowsAtStake(chat),
    h("p.soft", null, "Presets and graphs saved to the library stay."),
  ];
  openDialog(`Delete ${chat.data.chat_name}?`, content, { action: "Delete", submit: remove });
}
