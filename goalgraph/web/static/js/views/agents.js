// The library of agent presets.
import { confirmThen } from "../parts/dialogs.js";
import { avatar, badge, byId, emptyState, fill, h, notice } from "../parts/dom.js";
import { get, send } from "../parts/http.js";
import { editProfile, ownModel, writeProfile } from "../parts/profile.js";

const LIBRARY = "/api/agent_library";

const change = (method, path) => async (profile) => {
  await send(method, path, profile);
  await draw();
};
const create = () => writeProfile("New agent", "Create", change("POST", LIBRARY));

function tile(preset) {
  const [name, path] = [preset.agent_name, `${LIBRARY}/${preset.preset_id}`];
  const own = { persistence: preset.persistence, patience: preset.patience, window: preset.context_window };
  const marks = [
    ...ownModel(preset).split(", "),
    ...Object.entries(own).map(([label, value]) => value !== null && `${label} ${value}`),
  ].filter(Boolean);
  const find = async () => (await get(LIBRARY)).presets.find((each) => each.preset_id === preset.preset_id);
  const edit = () => editProfile(find, change("PUT", path));
  const remove = () =>
    confirmThen(`Delete ${name}?`, "Chats that it is in keep their own copy.", "Delete", () =>
      change("DELETE", path)(),
    );
  return h(
    "article.card.stack.preset",
    null,
    h("div.row", null, avatar(name), h("h2.grow", null, name)),
    h("p", null, preset.goal),
    preset.description && h("p.soft", null, preset.description),
    marks.length > 0 &&
      h(
        "div.row",
        null,
        marks.map((mark) => badge(mark, "")),
      ),
    h(
      "footer.row",
      null,
      h("button.small", { onclick: edit, ariaLabel: `Edit ${name}` }, "Edit"),
      h("button.quiet.small", { onclick: remove, ariaLabel: `Delete ${name}` }, "Delete"),
    ),
  );
}

function unreadableTile([id, reason]) {
  const remove = () =>
    confirmThen("Delete this agent?", "Its file is erased for good.", "Delete", () =>
      change("DELETE", `${LIBRARY}/${id}`)(),
    );
  const button = h("button.small", { onclick: remove, ariaLabel: "Delete the unreadable agent" }, "Delete");
  return h("article.card.stack.preset", null, h("h2", null, "Unreadable agent"), notice(reason), h("footer.row", null, button));
}

async function draw() {
  const { presets, unreadable } = await get(LIBRARY);
  const tiles = [...presets.map(tile), ...Object.entries(unreadable).map(unreadableTile)];
  const words = "Create two with opposing goals, such as a tenant and a landlord. Then start a chat between them.";
  const none = emptyState("agents", "No agents yet", words, h("button", { onclick: create }, "Create the first"));
  fill(byId("presets"), tiles.length ? h("div.tiles", null, tiles) : none);
}

byId("new-agent").onclick = create;
await draw();
