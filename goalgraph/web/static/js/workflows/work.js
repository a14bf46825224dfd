// The document being edited, with its history and its save. The server makes every edit, and the text is kept as it came.
import { get, post, send } from "../parts/http.js";
import { dropDraft, editorAddress, newDraftId, readDraft, storageKey, writeDraft } from "./drafts.js";

const LONGEST_HISTORY = 200;

export class Work {
  /** The server's last answer, and its text as an object, which is only ever read. */
  shown = null;
  document = null;
  /** `{ key, revision }`, once it has been saved. */
  saved = null;
  draftId = null;
  isKept = true;
  past = [];
  future = [];
  #savedText = null;
  #waiting = [];
  #queue = Promise.resolve();
  #typing = null;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
    // A duplicated tab begins with the same draft.
    addEventListener("storage", ({ key, newValue }) => {
      if (key !== storageKey(this.draftId) || newValue === null) return;
      this.draftId = null;
      this.#keep();
    });
  }

  get isUnsaved() {
    return this.#waiting.length > 0 || this.shown.text !== this.#savedText;
  }

  /** From a draft, else a saved workflow, else nothing. True if the draft's workflow has been saved or deleted since. */
  async open(key, draftId) {
    const draft = draftId && readDraft(draftId);
    const read = (saved) => get(`/workflows/saved/${encodeURIComponent(saved)}`);
    const stored = draft ? draft.saved && (await read(draft.saved.key).catch(() => null)) : key && (await read(key));
    const shown = await post("/workflows/document/edit", { text: (draft || stored)?.text });
    this.saved = (draft ? draft.saved : stored && { key, revision: stored.revision }) || null;
    this.draftId = draft ? draftId : null;
    const isCurrent = stored && stored.revision === this.saved.revision;
    this.#savedText = isCurrent || !(draft || stored) ? (stored?.text ?? shown.text) : null;
    this.shown = shown;
    this.document = JSON.parse(shown.text);
    await Promise.allSettled((draft?.edits ?? []).map((edit) => this.edit(edit)));
    this.#show(this.shown);
    return Boolean(this.saved && !isCurrent);
  }

  /** Runs `task` once all before it have ended, so that each sees the document as they left it. */
  inTurn(task) {
    const result = this.#queue.then(task);
    this.#queue = result.catch(() => {});
    return result;
  }

  /** Gives the place to select. Edits with the same `typing` in a row are one step to undo, and only the last is sent. */
  edit(edit, typing = null) {
    const last = this.#waiting.at(-1);
    const isReplaced = typing && last?.typing === typing && !last.isSent;
    const entry = isReplaced ? Object.assign(last, { edit }) : { edit, typing };
    if (!isReplaced) {
      this.#waiting.push(entry);
      entry.result = this.inTurn(() => this.#send(entry));
    }
    this.#keep();
    this.#onChange();
    return entry.result;
  }

  undo = () => this.inTurn(() => this.#travel(this.past, this.future));
  redo = () => this.inTurn(() => this.#travel(this.future, this.past));

  /** Refused, with status 409 or 404, if the save that it began from has been replaced or deleted. */
  save = ({ asCopy = false, over = null } = {}) =>
    this.inTurn(async () => {
      const { text } = this.shown;
      this.saved =
        this.saved && !asCopy
          ? await send("PUT", `/workflows/saved/${this.saved.key}`, { text, revision: over ?? this.saved.revision })
          : await post("/workflows/saved", { text });
      this.#savedText = text;
      this.#show(this.shown);
    });

  async #send(entry) {
    entry.isSent = true;
    let shown = this.shown;
    try {
      shown = await post("/workflows/document/edit", { text: shown.text, edit: entry.edit });
      if (shown.text !== this.shown.text) {
        if (!entry.typing || entry.typing !== this.#typing)
          this.past = [...this.past.slice(1 - LONGEST_HISTORY), { text: this.shown.text, part: entry.edit.part }];
        [this.future, this.#typing] = [[], entry.typing];
      }
      return shown.part;
    } finally {
      this.#waiting.shift();
      this.#show(shown);
    }
  }

  async #travel(from, to) {
    if (!from.length) return undefined;
    const shown = await post("/workflows/document/edit", { text: from.at(-1).text });
    const { part } = from.pop();
    to.push({ text: this.shown.text, part });
    this.#typing = null;
    this.#show(shown);
    return part;
  }

  #show(shown) {
    this.shown = shown;
    this.document = JSON.parse(shown.text);
    this.#keep();
    this.#onChange();
  }

  /** The address names the draft, so that a reload finds it. */
  #keep() {
    if (this.isUnsaved) {
      const draft = { text: this.shown.text, name: this.document.name, saved: this.saved };
      this.isKept = writeDraft((this.draftId ??= newDraftId()), {
        ...draft,
        edits: this.#waiting.map((each) => each.edit),
      });
    } else if (this.draftId) {
      dropDraft(this.draftId);
      [this.draftId, this.isKept] = [null, true];
    }
    const address = editorAddress(this.saved?.key, this.draftId);
    if (address !== location.pathname + location.search) history.replaceState(null, "", address);
  }
}
