// One turn of a study's session, whether the agent, a workflow or the user's own subject played it.
import { badge, counted, factList, h } from "../parts/dom.js";
import { get } from "../parts/http.js";
import { showPrompts } from "../parts/prompts.js";
import { charactersRecalled, columnsOf, review, said, turnCard, turnHeader } from "../parts/turn.js";

// Every row has these, and the dialog of a turn's prompts shows them.
const MEASURED = ["turn", "llm_calls", "input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens", "tokens_estimated", "cost"];

function agentTurn(row) {
  const recalled = charactersRecalled(row);
  const heard = row.keeper_reply && h("p.heard", null, row.keeper_reply);
  const memory = recalled > 0 && h("small", null, `From memory: ${counted(recalled, "character")}`);
  return { who: row.agent !== "player" && row.agent, content: [said(row.message), heard, review(row), memory] };
}

function workflowTurn(row) {
  const { node, result, report, round, files_written } = columnsOf(row);
  const about = [round && `round ${round}`, files_written && `wrote ${files_written}`].filter(Boolean).join(" · ");
  const outcome = h(
    "div.row",
    null,
    result && badge(result, { pass: "good", fail: "nogo" }[result] ?? ""),
    h("small", null, about),
  );
  return { who: node, content: [report && said(report), outcome] };
}

function ownTurn(row) {
  const columns = Object.entries(columnsOf(row)).filter(([name]) => !MEASURED.includes(name));
  return { content: factList(Object.fromEntries(columns)) };
}

function unendedTurn(session, calls) {
  const yet = session.state === "begun" ? " yet" : "";
  return { content: h("p.soft", null, `${counted(calls, "call")} with no row recorded${yet}.`) };
}

/** A session that is `compared` with another names its arm on every turn. */
export function sessionTurn(session, number, compared) {
  if (number > session.turns.length) return h("div");
  const { row, calls } = session.turns[number - 1];
  const describe = session.is_agent ? agentTurn : session.has_design && row?.node ? workflowTurn : ownTurn;
  const { who, content } = row ? describe(row) : unendedTurn(session, calls);
  const open = async () =>
    showPrompts(`Turn ${number} of ${session.arm}`, await get(`${session.url}/turns/${number}`), row);
  const speaker = compared && who ? `${session.arm}: ${who}` : who || session.arm;
  const card = turnCard(speaker, turnHeader(number, session.is_agent ? row : null, open), content);
  card.classList.add("card");
  return card;
}
