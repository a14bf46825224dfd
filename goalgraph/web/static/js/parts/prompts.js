// A turn's calls exactly as they were sent, with what memory put into them marked.
import { openDialog } from "./dialogs.js";
import { counted, factList, h } from "./dom.js";
import { charactersRecalled, columnsOf } from "./turn.js";

function marked(text, passages) {
  const passage = passages.find((each) => text.includes(each));
  if (!passage) return text;
  return text.split(passage).map((part, index) => [index > 0 && h("mark", null, passage), marked(part, passages)]);
}

function call({ role, model, branch, seconds, messages = [], reasoning, reply }, recalled, open) {
  const part = (label, content, kind = "") =>
    h(`div.message${kind}`, null, h("small", null, label), h("pre", null, content));
  const about = [branch, model, seconds !== undefined && `${seconds} s`].filter(Boolean).join(" · ");
  return h(
    "details.call",
    { open },
    h(
      "summary",
      null,
      h("strong", null, role),
      about,
      h("span.opening.clip", null, messages[0]?.content.slice(0, 160)),
    ),
    messages.map((message) => part(message.role, marked(message.content, recalled))),
    reasoning && part("reasoning", reasoning, ".reply"),
    part(messages.length ? "reply" : "result", reply, ".reply"),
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
