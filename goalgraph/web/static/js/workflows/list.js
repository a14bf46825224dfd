// The Workflows page: unsaved work, saved workflows, and a look at a template or at a file from the user's disk.
import { confirmThen } from "../parts/dialogs.js";
import { byId, fill, h, notice, working } from "../parts/dom.js";
import { pickFile } from "../parts/fields.js";
import { parsed } from "../parts/fragments.js";
import { oneAtATime, post, request } from "../parts/http.js";
import { askForSlots, askForStudy, askToRun } from "./dialogs.js";
import { allDrafts, dropDraft, editorAddress, openInEditor, timeOf } from "./drafts.js";

const FILES = ".json,application/json";

const check = oneAtATime(async (body) => {
  for (const link of byId("templates").querySelectorAll("a")) {
    link.classList.add("quiet");
    link.ariaCurrent = null;
  }
  const result = fill(byId("workflow"), working(`Checking ${body.get("file").name}…`));
  try {
    fill(result, [...(await parsed(await request("POST", "/workflows/inspect", body))).childNodes]);
  } catch (error) {
    fill(result, notice(error.message));
  }
  result.firstElementChild.scrollIntoView({ block: "nearest" });
});

/** A shipped template's slots are filled first. An upload is opened as it is. */
async function edit(text) {
  if (!byId("templates").querySelector("[aria-current]")) return openInEditor(text);
  const apply = async (edit) => openInEditor((await post("/workflows/document/edit", { text, edit })).text);
  askForSlots(await post("/workflows/document/edit", { text }), apply);
}

function showDrafts() {
  const row = (draft) => {
    const discard = () => {
      dropDraft(draft.id);
      showDrafts();
    };
    const onclick = () =>
      confirmThen("Discard this work?", "It has not been saved, so it will be gone.", "Discard", discard);
    const words = [h("span.clip", null, draft.name || "Unnamed"), h("small", null, timeOf(draft))];
    const link = h("a", { href: editorAddress(draft.saved?.key, draft.id) }, words);
    return h("li", null, link, h("div.row", null, h("button.small.quiet", { onclick }, "Discard")));
  };
  const drafts = allDrafts();
  fill(byId("drafts"), h("h2", null, "Unsaved work"), h("ul.picks.entries", null, drafts.map(row))).hidden =
    !drafts.length;
}

function askToDelete({ key, name = "the damaged file" }) {
  confirmThen(`Delete ${name}?`, "Its runs stay. This cannot be undone.", "Delete", async () => {
    await request("DELETE", `/workflows/saved/${key}`);
    location.reload();
  });
}

const savedWorkflows = () =>
  [...document.querySelectorAll("li[data-name]")].map(({ dataset }) => ({
    value: dataset.key,
    label: `${dataset.name} (${dataset.saved})`,
  }));

byId("check").onclick = () => pickFile(FILES, check);
byId("open").onclick = () =>
  pickFile(FILES, async (body) => openInEditor((await post("/workflows/document/open", body)).text));
byId("compare")?.addEventListener("click", () => askForStudy(savedWorkflows()));
byId("workflow").onclick = ({ target }) => target.dataset.text && edit(target.dataset.text);
for (const button of document.querySelectorAll("[data-action]")) {
  const saved = button.closest("li").dataset;
  button.onclick = () => (button.dataset.action === "run" ? askToRun(saved.key) : askToDelete(saved));
}
for (const event of ["pageshow", "storage"]) addEventListener(event, showDrafts);
showDrafts();
