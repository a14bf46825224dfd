// The rules' findings: all of them under the canvas, and an object's own above its fields.
import { badge, counted, h } from "../parts/dom.js";

const MOST = 200;

const words = ({ kind, code, message }) => [
  badge(kind === "export" ? "for export" : kind),
  " ",
  h("code", null, code),
  " ",
  message,
];

export const findingsOn = (shown, id) =>
  shown.findings
    .filter((each) => each.at.includes(id))
    .slice(0, MOST)
    .map((each) => h("p.finding", null, words(each)));

/** `goTo(id)` selects an object. */
export function allFindings({ findings, refusal, footnotes }, goTo) {
  const count = (kind) => counted(findings.filter((each) => each.kind === kind).length, kind);
  const verdict = refusal ? badge("cannot be run", "error") : badge("can be run", "good");
  const link = (id) => h("button.small.quiet", { onclick: () => goTo(id) }, id);
  // With errors, the refusal would only repeat them.
  const isExplained = findings.some((each) => each.kind === "error");
  return [
    h("div.row", { role: "status" }, verdict, h("span.soft", null, `${count("error")}, ${count("warning")}`)),
    refusal && !isExplained && h("p.notice", { "data-kind": "error" }, refusal),
    findings.slice(0, MOST).map((each) => h("p.finding", null, words(each), " ", each.at.slice(0, 8).map(link))),
    findings.length > MOST && h("p.soft", null, `${findings.length - MOST} more are shown as these are mended.`),
    footnotes.map((each) => h("p.soft", null, each)),
  ];
}
