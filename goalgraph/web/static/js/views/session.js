// A session of a study turn by turn, or two side by side, with their graphs as they stood at the chosen turn.
import { byId, emptyState, fill, h, icon } from "../parts/dom.js";
import { options } from "../parts/fields.js";
import { refreshLiveParts } from "../parts/fragments.js";
import { download, get, keepUp, oneAtATime } from "../parts/http.js";
import { Replay } from "../parts/replay.js";
import { sessionTurn } from "./session_turn.js";

const root = byId("session");
const sources = root.dataset.sources.split(" ");
const list = h("ol.turns", { ariaLabel: "Turns" });
const views = h("div.views");
const replay = new Replay(showTurn);
const graphs = h("section.card.graphs", { ariaLabel: "Graphs" }, views, replay.element);
const viewers = new Map();
const drawn = [];

/** The explorer is loaded only for a session that has a graph. */
async function addViewer(session) {
  const { Explorer } = await import("/static/explorer/explorer.js");
  const [choice, area] = [h("select", { ariaLabel: `Graph of ${session.arm}` }), h("div")];
  const explorer = new Explorer(area);
  let last = null;
  const moment = () => new URLSearchParams({ view: choice.value, turn: replay.turn });
  const draw = oneAtATime(async () => {
    const view = choice.value;
    const data = await get(`${session.url}/graph?${moment()}`);
    explorer.show(data, { grown: last === view, empty: "Nothing has been recorded by this turn." });
    last = view;
  });
  choice.onchange = draw;
  const words = "Download the graph at this turn";
  const onclick = () => download(`${session.url}/graph.graphml?${moment()}`);
  const save = h("button.quiet", { ariaLabel: words, title: words, onclick }, icon("download"));
  views.append(h("div.viewer", null, h("header.row", null, h("h2.grow.clip", null, session.arm), choice, save), area));
  viewers.set(session.url, { choice, draw });
}

function showTurn(turn, { scroll = true } = {}) {
  [...list.children].forEach((pair, index) => (pair.ariaCurrent = String(index + 1 === turn && viewers.size > 0)));
  if (scroll && getComputedStyle(graphs).position === "sticky")
    list.children[turn - 1]?.scrollIntoView({ block: "nearest" });
  for (const { draw } of viewers.values()) draw();
}

function pairOf(sessions, number) {
  const pair = h(
    "li.pair",
    null,
    sessions.map((session) => sessionTurn(session, number, sources.length > 1)),
  );
  pair.onclick = () => replay.turn !== number && replay.moveTo(number);
  return pair;
}

/** True while a session may still grow. */
async function load() {
  const sessions = await Promise.all(sources.map(async (url) => ({ url, ...(await get(`${url}/turns`)) })));
  const turns = Math.max(...sessions.map((session) => session.turns.length));
  for (let index = 0; index < turns; index++) {
    const content = JSON.stringify(sessions.map((session) => session.turns[index]));
    if (content === drawn[index]) continue;
    drawn[index] = content;
    list.children[index]?.remove();
    list.insertBefore(pairOf(sessions, index + 1), list.children[index]);
  }
  for (const session of sessions.filter((each) => each.views.length)) {
    if (!viewers.has(session.url)) await addViewer(session);
    const { choice } = viewers.get(session.url);
    if (choice.length !== session.views.length)
      fill(
        choice,
        options(
          session.views.map((value) => ({ value, label: value })),
          choice.value,
        ),
      );
  }
  if (!turns) fill(root, emptyState("chat", "No turns", "This session has recorded no turn and made no call so far."));
  else if (!list.isConnected) fill(root, list);
  if (viewers.size && !graphs.isConnected) root.prepend(graphs);
  replay.extend(turns);
  showTurn(replay.turn, { scroll: false });
  return sessions.some((session) => ["begun", "waiting"].includes(session.state));
}

// A session that has ended may yet be scored again.
let mayGrow = await load();
keepUp(async () => {
  if ((await refreshLiveParts()) || mayGrow) mayGrow = await load();
  return true;
});
