// The selected object's fields. They are drawn once for a selection, so an answer from the server never disturbs typing.
import { fill, h } from "../parts/dom.js";
import { control, unknownKey, unknownKeys } from "./controls.js";
import { listOf, partAt, targetsIn } from "./parts.js";

/**
 * `reshape(edit)` makes an edit that changes which fields there are.
 * While the object `isNew`, and until its id is typed, the id follows the name.
 */
export function showFields(holder, work, forms, place, { isNew, reshape }) {
  const [part, whole] = [partAt(work.document, place), forms[listOf(place)]];
  const form = whole.kinds?.[part.kind] ?? whole;
  const among = (lists) => targetsIn(work.document, lists).filter((each) => each.value !== part.id);
  const setting = (key, value) => ({ op: "set", part: place, key, value });
  const rows = new Map();

  function row(field) {
    const problem = h("p.notice.problem", { role: "alert", "data-kind": "error", hidden: true });
    let typing = null;
    async function changed(value) {
      const isTyped = document.activeElement.matches("textarea, input:not([type=checkbox])");
      try {
        await work.edit(setting(field.key, value), isTyped ? (typing ??= {}) : null);
        problem.hidden = true;
      } catch (error) {
        if (error.name !== "Refusal") throw error;
        fill(problem, error.message).hidden = false;
      }
    }
    const isKind = field.key === "kind" && whole.kinds;
    const own = { ...field, whenDone: field.key === "id", ...(isKind && { choices: Object.keys(whole.kinds) }) };
    const tell = isKind ? (kind) => reshape(setting("kind", kind)) : changed;
    const element = h("div.stack.entry", null, control(own, part[field.key], tell, among), problem);
    element.addEventListener("focusout", () => (typing = null));
    rows.set(field.key, element);
    return element;
  }

  async function nameId() {
    if (!isNew) return;
    await work.edit({ op: "name-id", part: place });
    const input = rows.get("id").querySelector("input");
    if (!isNew || !input.isConnected) return;
    input.value = partAt(work.document, place).id;
    if (input === document.activeElement) input.select();
  }

  // The name comes first, since the id follows it, and then whatever must be given.
  const rank = (field) => (field.key === "name" ? 2 : Number(field.required));
  fill(
    holder,
    form.fields.toSorted((one, other) => rank(other) - rank(one)).map(row),
    unknownKeys(form, part).map((key) => unknownKey(key, part[key], () => work.edit(setting(key)))),
  );
  rows.get("id").addEventListener("input", () => (isNew = false));
  rows.get("name")?.addEventListener("change", nameId);
}

/** The first field whose value the document does not have, since it was refused. */
export const refusedField = (holder) => holder.querySelector(".problem:not([hidden])")?.parentElement;
