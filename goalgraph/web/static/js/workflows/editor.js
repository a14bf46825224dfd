// The editor's page: joins the document, the canvas, the panel and the findings.
import { openDialog, openMenu } from "../parts/dialogs.js";
import { byId, fill, h, notice } from "../parts/dom.js";
import { Refusal, get, save } from "../parts/http.js";
import { Canvas } from "./canvas.js";
import { askForSlots, askToRun } from "./dialogs.js";
import { allDrafts, editorAddress, timeOf } from "./drafts.js";
import { allFindings, findingsOn } from "./findings.js";
import { refusedField, showFields } from "./panel.js";
import { LISTS, labelOf, listOf, partAt, partsIn, placeOf } from "./parts.js";
import { Work } from "./work.js";

const [editor, fields] = ["editor", "fields"].map(byId);
const work = new Work(refresh);
const canvas = new Canvas(byId("canvas"), {
  select: (place, byKey) => select(place, { focus: byKey ? "fields" : null }),
  move: (part, right, down) => work.edit({ op: "move", part, right, down }),
  connect: (part, to) => reshape(() => work.edit({ op: "connect", part, to }), { focus: "fields" }),
  remove,
  changed: refresh,
});
let [forms, selected, drawn, isBusy] = [null, "", null, true];

/** For a change after which a place may name another object. Nothing else can be chosen until it has ended. */
async function reshape(change, options) {
  if (isBusy) return;
  const focused = document.activeElement;
  setBusy(true);
  try {
    const place = await change();
    setBusy(false);
    show(place ?? selected, options);
  } finally {
    setBusy(false);
    if (document.activeElement === document.body)
      (focused.isConnected ? focused : byId("canvas")).focus({ preventScroll: true });
  }
}

function setBusy(busy) {
  editor.ariaBusy = String((isBusy = busy));
  for (const id of ["fields", "tools", "selected"]) byId(id).disabled = busy;
}

/** It waits for edits under way, or its fields would show what they are about to change. */
const select = (place, options) => reshape(() => work.inTurn(() => place), options);

function show(place, { focus, isNew = false } = {}) {
  selected = partAt(work.document, place) ? place : "";
  isNew ||= !selected && work.document.id === "new-workflow";
  const reshapeBy = (edit) => reshape(() => work.edit(edit), { focus: "select", isNew });
  showFields(fields, work, forms, selected, { isNew, reshape: reshapeBy });
  fields.parentElement.scrollTop = 0;
  canvas.select(selected);
  refresh();
  if (focus === "canvas") canvas.focus(selected);
  else if (focus) fields.querySelector(focus === "select" ? "select" : "input, textarea").focus();
  if (isNew && focus) document.activeElement.select?.();
}

const add = (to, kind) =>
  reshape(() => work.edit({ op: "add", part: selected, to, kind }), { focus: "fields", isNew: true });

function remove(part) {
  return reshape(() => work.edit({ op: "remove", part }), { focus: "canvas" });
}

function refresh() {
  if (!forms) return;
  const state = work.isUnsaved ? "Unsaved" : work.saved ? "Saved" : "New";
  fill(byId("state"), state).dataset.kind = { Unsaved: "warning", Saved: "good" }[state] ?? "";
  [byId("undo").disabled, byId("redo").disabled] = [!work.past.length, !work.future.length];
  byId("remove").hidden = !selected;
  Object.assign(byId("connect"), {
    disabled: !canvas.source && listOf(selected) !== "nodes",
    ariaPressed: String(Boolean(canvas.source)),
  });
  if (byId("hint").textContent !== hint()) fill(byId("hint"), hint());
  if (drawn?.text !== work.shown.text) redraw((drawn = work.shown));
  byId("selected").value = selected;
  fill(byId("own-findings"), findingsOn(work.shown, partAt(work.document, selected)?.id));
}

function redraw(shown) {
  const name = labelOf("", work.document);
  fill(byId("title"), name);
  document.title = `${name} · GoalGraph`;
  canvas.draw(shown.svg);
  fill(
    byId("findings"),
    allFindings(shown, (id) => select(placeOf(work.document, id), { focus: "fields" })),
  );
  const group = ([list, label]) => {
    const options = partsIn(work.document, list).map((each) => new Option(each.label, each.place));
    return options.length > 0 && h("optgroup", { label }, options);
  };
  fill(byId("selected"), new Option("The whole workflow", ""), Object.entries(LISTS).map(group));
}

function hint() {
  if (canvas.source) return "Choose the node that the edge leads to. Escape cancels.";
  if (!work.document.nodes.length) return "Begin with Add node.";
  return "Drag a node to move it, or its dot to connect. Keys: Tab, Enter, arrows, C, Del.";
}

/** A field that was refused is not in the document, so what is saved or run would differ from what is seen. */
async function requireApplied() {
  if (document.activeElement.matches("#fields input")) {
    const typedIn = document.activeElement;
    typedIn.blur(); // an id is sent only then
    typedIn.focus();
  }
  await work.inTurn(() => new Promise((resume) => setTimeout(resume)));
  const field = refusedField(fields);
  field?.querySelector("input, select, textarea")?.focus();
  if (field) throw new Refusal("One field has not been applied. Mend it, or select another object to drop it.");
}

/** False if it had to ask what to do. */
async function saveWork(options) {
  await requireApplied();
  try {
    await work.save(options);
    fill(byId("notices"));
    return true;
  } catch (error) {
    if (![404, 409].includes(error.status)) throw error;
    await askAboutLaterSave(error.status === 409);
    return false;
  }
}

async function askAboutLaterSave(isThere) {
  const { key } = work.saved;
  const over = isThere && (await get(`/workflows/saved/${key}/revision`)).revision;
  const way = (value, words) =>
    h("label.check", null, h("input", { type: "radio", name: "way", value, checked: value === "copy" }), words);
  const theirs = h("a", { href: editorAddress(key), target: "_blank" }, "Look at that version in a new tab.");
  const content = isThere
    ? [
        h("p", null, "It has been saved again since you opened it. ", theirs),
        way("copy", "Keep both: save mine as a copy"),
        way("over", "Replace it with mine"),
      ]
    : h("p", null, "It has been deleted since you opened it. Save it anew?");
  async function submit(form) {
    await work.save(form.elements.way?.value === "over" ? { over } : { asCopy: true });
    fill(byId("notices"));
  }
  openDialog("Not saved yet", content, { action: "Save", submit });
}

async function download() {
  await requireApplied();
  save(new Blob([work.shown.text], { type: "application/json" }), `${work.document.id}.grooph.json`);
}

function moreActions() {
  const fillSlots = () => askForSlots(work.shown, (edit) => reshape(() => work.edit(edit)));
  const arrange = () => work.edit({ op: "arrange" }).then(() => canvas.fit());
  return {
    Download: download,
    ...(work.saved && { "Save as a copy": () => saveWork({ asCopy: true }) }),
    ...((work.shown.slots.length || work.document.template) && { "Fill the slots": fillSlots }),
    ...(work.document.layout && { "Arrange the nodes": arrange }),
  };
}

function shortcut(event) {
  if (!(event.ctrlKey || event.metaKey) || document.querySelector("dialog")) return;
  const key = event.key.toLowerCase();
  const isTyping = event.target.matches("textarea, input:not([type=checkbox])"); // where the browser undoes
  const id = key === "s" ? "save" : !isTyping && { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key];
  if (!id) return;
  event.preventDefault();
  byId(id).click();
}

function wire() {
  const kinds = Object.keys(forms.nodes.kinds).map((kind) => [
    kind[0].toUpperCase() + kind.slice(1).replace("-", " "),
    () => add("nodes", kind),
  ]);
  const clicks = {
    undo: () => reshape(work.undo),
    redo: () => reshape(work.redo),
    more: () => openMenu(byId("more"), moreActions()),
    save: () => saveWork(),
    run: async () =>
      ((work.saved && !work.isUnsaved && !refusedField(fields)) || (await saveWork())) &&
      askToRun(work.saved.key, work.saved.revision),
    "add-node": () => openMenu(byId("add-node"), Object.fromEntries(kinds)),
    connect() {
      canvas.connectFrom(canvas.source ? null : selected);
      canvas.focus(selected);
    },
    remove: () => remove(selected),
    "zoom-in": () => canvas.zoom(1.25),
    "zoom-out": () => canvas.zoom(0.8),
    fit: () => canvas.fit(),
  };
  for (const [id, onclick] of Object.entries(clicks)) Object.assign(byId(id), { onclick, disabled: false });
  for (const button of document.querySelectorAll("[data-add]")) button.onclick = () => add(button.dataset.add);
  byId("selected").onchange = (event) => select(event.target.value);
  addEventListener("keydown", shortcut);
  addEventListener("beforeunload", (event) => (!work.isKept || refusedField(fields)) && event.preventDefault());
}

function showNotices(isBehind) {
  const others = allDrafts().filter(
    (each) => work.saved && each.saved?.key === work.saved.key && each.id !== work.draftId,
  );
  const offer = (draft) => {
    const link = h("a", { href: editorAddress(draft.saved.key, draft.id) }, "Open it.");
    return h("p.notice", null, `This workflow also has unsaved work, of ${timeOf(draft)}. `, link);
  };
  const behind = "The saved workflow has changed since this work on it began. Saving will ask which to keep.";
  fill(byId("notices"), isBehind && notice(behind, "warning"), others.map(offer));
}

try {
  const query = new URLSearchParams(location.search);
  const [described, isBehind] = await Promise.all([
    get("/workflows/forms"),
    work.open(query.get("saved"), query.get("draft")),
  ]);
  forms = described;
  wire();
  refresh();
  setBusy(false);
  show("");
  showNotices(isBehind);
} catch (error) {
  if (error.name !== "Refusal") throw error;
  editor.className = "page";
  fill(editor, notice(error.message), h("a", { href: "/workflows" }, "Back to the workflows")).ariaBusy = null;
}
