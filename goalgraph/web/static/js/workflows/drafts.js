// Unsaved work, kept in the browser. Each editing tab has a draft of its own, so none writes over another's.
import { Refusal } from "../parts/http.js";

const PREFIX = "workflow-draft:";

export const newDraftId = () => [...crypto.getRandomValues(new Uint32Array(2))].map((n) => n.toString(36)).join("");

export const storageKey = (id) => PREFIX + id;

/** `{ text, edits, name, saved, time }`: `edits` are not yet in the text, and `saved` is the save that it began from. */
export function readDraft(id) {
  try {
    const draft = JSON.parse(localStorage.getItem(storageKey(id)));
    return typeof draft.text === "string" ? { edits: [], ...draft, id } : null;
  } catch {
    return null;
  }
}

/** False if the browser has no room for it. */
export function writeDraft(id, draft) {
  try {
    localStorage.setItem(storageKey(id), JSON.stringify({ ...draft, time: Date.now() }));
    return true;
  } catch {
    return false;
  }
}

export const dropDraft = (id) => localStorage.removeItem(storageKey(id));

/** The latest first. */
export const allDrafts = () =>
  Object.keys(localStorage)
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => readDraft(key.slice(PREFIX.length)))
    .filter(Boolean)
    .sort((one, other) => other.time - one.time);

export function editorAddress(key, draftId) {
  const query = new URLSearchParams({ ...(key && { saved: key }), ...(draftId && { draft: draftId }) });
  return `/workflows/editor${query.size ? `?${query}` : ""}`;
}

export const timeOf = (draft) => new Date(draft.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** Goes to the editor, with this text as unsaved work. */
export function openInEditor(text) {
  const id = newDraftId();
  if (!writeDraft(id, { text, name: JSON.parse(text).name }))
    throw new Refusal("The browser has no room to keep this document. Save or discard other unsaved work first.");
  location.assign(editorAddress(null, id));
}
