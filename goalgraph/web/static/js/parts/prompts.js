// A turn's calls exactly as they were sent, with what memory put into them marked.
import { openDialog } from "./dialogs.js";
import { counted, factList, h, shown } from "./dom.js";
import { charactersRecalled, columnsOf } from "./turn.js";

function marked(text, passages) {
  const passage = passages.find((each) => text.includes(each));
  if (!passage) return text;
  return text.split(passage).map((part, index) => [index > 0 && h("mark", null, passage), marked(part, passages)]);
}

function file({ caption, url, is_image, filename }) {
  const link = h("a", { href: url, download: filename }, caption);
  return h("figure", null, is_image && h("img", { src: url, alt: "An image in the prompt", loading: "lazy" }), link);
}

function call({ role, model, branch, seconds, details = {}, messages = [], reasoning, reply, refusal }, recalled, open) {
  const row = (label, content, kind = "") => h(`div.message${kind}`, null, h("small", null, label), content);
  const part = (label, content, kind) => row(label, h("pre", null, content), kind);
  const piece = (each) => (typeof each === "string" ? h("pre", null, marked(each, recalled)) : file(each));
  const about = [branch, model, seconds !== undefined && `${seconds} s`].filter(Boolean).join(" · ");
  return h(
    "details.call",
    { open },
    h(
      "summary",
      null,
      h("strong", null, role),
      about,
      h("span.opening.clip", null, shown(messages[0]?.content ?? "").slice(0, 160)),
    ),
    Object.entries(details).map(([name, text]) => part(name, text)),
    messages.map(({ role, content, pieces = [shown(content)] }) => row(role, h("div", null, pieces.map(piece)))),
    reasoning && part("reasoning", reasoning, ".reply"),
    part(messages.length ? "reply" : "result", reply, ".reply"),
    refusal && part("refusal", refusal, ".reply"),
  );
}

/** `recalled` holds the passages that came from memory. `row` is null for a turn that has not ended. */
export function showPrompts(title, { calls, recalled = [] }, row) {
  const passages = recalled.toSorted((a, b) => b.length - a.length);
  const size = charactersRecalled(row);
  const marks = passages.length > 0 && " It is marked in the prompts below.";
  const memory = size
    ? [`Memory put ${counted(size, "character")} into this turn.`, marks]
    : "Memory put nothing into this turn.";
  // A memory may use the actor's model too, but before the move.
  const main = calls.findLast((each) => each.role === "actor") ?? calls[0];
  const content = [
    !Number.isNaN(size) && h("p.soft", null, memory),
    passages.length > 0 && h("pre.code", null, h("mark", null, [...new Set(recalled)].join("\n\n"))),
    calls.length
      ? calls.map((each) => call(each, passages, each === main))
      : h("p.soft", null, "No call was made in this turn."),
    row && h("details", null, h("summary", null, "Every column of this turn"), factList(columnsOf(row))),
  ];
  openDialog(title, content, { broad: true });
}
