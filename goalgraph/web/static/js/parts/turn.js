// One turn of an agent, in a chat or in a study: what it said, and its aim, rating and verdict.
import { avatar, badge, factList, h, shown } from "./dom.js";

const VERDICTS = { Go: "Go: reached", Progress: "Progress", NoGo: "NoGo: ruled out" };
const BEST_RATING = 7;

/** The columns that have a value, as text. */
export const columnsOf = (row) =>
  Object.fromEntries(
    Object.entries(row).flatMap(([name, value]) => ((value ?? "") === "" ? [] : [[name, shown(value)]])),
  );

export const turnCard = (speaker, header, ...content) =>
  h(
    "article.turn",
    null,
    avatar(speaker),
    h("header", null, h("strong.clip", { title: speaker }, speaker), header),
    content,
  );

export const turnHeader = (number, row, showPrompts) => [
  h("small", null, `turn ${number}`),
  row?.keeper_verdict && badge(row.keeper_verdict, row.advanced ? "good" : ""),
  h("button.quiet.small", { onclick: showPrompts, ariaLabel: `Prompts of turn ${number}` }, "Prompts"),
];

/** NaN for a row that is not the agent's. */
export const charactersRecalled = (row) => row?.graph_contribution_chars + (row?.observation_contribution_chars ?? 0);

export const said = (text) => (text ? h("p.said", { dir: "auto" }, text) : h("p.soft", null, "(an empty reply)"));

function rating(value) {
  if (value === null) return h("span.rating", null, "no rating");
  const bars = Array.from({ length: BEST_RATING }, (_, index) => h(index < value ? "i.on" : "i"));
  return h("span.rating", { title: "Progress on the aim" }, bars, h("span", null, `${value}/${BEST_RATING}`));
}

export function review(row) {
  if (!row.aim) return row.graph_nodes > 0 && h("small", null, "No aim this turn.");
  const aim = h("span.aim", null, h("b", null, "Aim"), row.aim);
  const verdict = row.verdict && badge(VERDICTS[row.verdict], row.verdict);
  const facts = columnsOf({
    Basis: row.verdict_source === "evidence" ? "checked against evidence" : "the judge's opinion",
    Status: row.aim_status,
    Why: row.justification,
    Suggestion: row.suggestion,
    "Next aim": row.next_aim,
    "Stated rule": row.stated_rule,
    "Aim taken from": row.aim_chosen_this_turn,
    "Turns on this aim": row.persistence_count,
  });
  const summary = h("summary", null, aim, h("span.row", null, rating(row.rating), verdict));
  return h("details.review", { "data-kind": row.verdict?.toLowerCase() ?? "open" }, summary, factList(facts));
}
