// Shows a judge's sample a session at a time. The next appears only once the store has the last one's label.
import { byId, counted, factList, fill, h, notice } from "../parts/dom.js";
import { get, post } from "../parts/http.js";

const address = `${byId("study").pathname}/labels`;
let [rows, labels] = [[], {}];
let at = 0; // past the last row is the end, where labels are handed to the report
let actions = new Map(); // by key
let isBusy = false;
let reason = "";

/** A key that is pressed meanwhile was meant for what is on the screen, so it is dropped. */
async function attempt(work) {
  if (isBusy) return;
  isBusy = true;
  byId("answers").ariaBusy = "true";
  try {
    fill(byId("trouble"));
    await work();
  } catch (error) {
    fill(byId("trouble"), notice(error.message));
  } finally {
    isBusy = false;
    byId("answers").ariaBusy = "false";
  }
}

/** Each label, with the keys that give it. Null where a scale needs more than a digit. */
function choicesOf({ texts, scale }) {
  if ("A" in texts) return [["A", "1", "a"], ["B", "2", "b"], ["tie", "t", "3"]];
  if (!scale) return [["yes", "y"], ["no", "n"]];
  const [low, high] = scale;
  if (!scale.every(Number.isInteger) || low < 0 || high > 10 || high - low < 2) return null;
  const keyOf = (rating) => (rating < 10 ? String(rating) : low > 0 ? "0" : "t");
  return Array.from({ length: high - low + 1 }, (_, step) => [String(low + step), keyOf(low + step)]);
}

function control(words, keys, action, properties = {}) {
  for (const key of keys) actions.set(key, action);
  const shown = { ArrowLeft: "←", ArrowRight: "→" }[keys[0]] ?? keys[0];
  const hint = shown && shown !== words && h("kbd", { ariaHidden: "true" }, shown);
  return h("button", { type: "button", onclick: () => attempt(action), ariaKeyShortcuts: keys.join(" "), ...properties }, words, hint);
}

function nextBlank(from) {
  const later = rows.findIndex((row, index) => index >= from && !labels[row.code]);
  return later < 0 ? rows.length : later;
}

async function save(label) {
  const { code } = rows[at];
  const answer = await post(address, { code, label, was: labels[code]?.label ?? null, reason }).catch((error) => {
    error.message = `Not saved. ${error.message}`;
    return get(`${address}/sample`).then(
      (sample) => ((labels = sample.labels), show(at), Promise.reject(error)),
      () => Promise.reject(error),
    );
  });
  labels = answer.labels;
  if (answer.is_saved) return show(nextBlank(at + 1));
  show(at);
  throw new Error(`Not saved: this one was labelled “${labels[code].label}” elsewhere. To change that, answer again.`);
}

function ratingForm({ scale: [min, max], code }) {
  const input = h("input", { type: "number", min, max, step: "any", required: true, ariaLabel: "Rating", value: labels[code]?.label });
  const onsubmit = (event) => (event.preventDefault(), attempt(() => save(input.value)));
  return h("form.row", { onsubmit }, input, h("button.primary", null, "Save", h("kbd", { ariaHidden: "true" }, "Enter")));
}

const reasonField = () =>
  h(
    "label.notice.stack",
    null,
    "The report has used this label. Changing it takes a reason, and makes every verdict exploratory.",
    h("input", { placeholder: "Reason", value: reason, oninput: (event) => (reason = event.target.value) }),
  );

const passage = (title, text) =>
  h("section.card.stack", null, h("h3.soft", null, title), text ? h("p.prose", null, text) : h("p.soft", null, "It is empty."));

function showRow(row) {
  const made = labels[row.code];
  fill(
    byId("case"),
    h("h2.prose", null, row.question),
    Object.keys(row.item).length > 0 && h("section.card.stack", null, h("h3.soft", null, "Item"), factList(row.item)),
    row.reference !== null && passage("Reference answer", row.reference),
    h("div.columns", null, Object.entries(row.texts).map(([name, text]) => passage(name === "text" ? "Text to label" : name, text))),
    made?.is_read && reasonField(),
  );
  const choices = choicesOf(row)?.map(([label, ...keys]) =>
    control(label, keys, () => save(label), { className: "choice", ariaPressed: String(made?.label === label) }),
  );
  const skip = control("Skip", ["ArrowRight"], () => show(at + 1), { className: "quiet" });
  return [choices ?? ratingForm(row), h("span.moves", null, back(), skip)];
}

const back = () => at > 0 && control("Back", ["ArrowLeft", "Backspace"], () => show(at - 1), { className: "quiet" });

async function finish() {
  fill(byId("trouble"), h("p.soft", { role: "status" }, "Making the report…"));
  await post(`${address}/finish`);
  location.assign(byId("study").href);
}

function showEnd() {
  const blank = rows.filter((row) => !labels[row.code]).length;
  const unread = Object.values(labels).some((each) => !each.is_read);
  fill(
    byId("case"),
    h("h2", null, blank ? `${counted(blank, "session")} still to label` : "Every session has a label"),
    blank > 0 && h("p.prose", null, "Those left blank are set to their extremes, so a verdict needs nearly all of them."),
    h(
      "p.prose",
      null,
      unread
        ? "Your labels are saved, and you can still go back and correct them. Once the report has used them, a change makes every verdict exploratory."
        : blank < rows.length && "The report has used these labels.",
    ),
  );
  return [
    blank > 0 && control("Label the rest", [], () => show(nextBlank(0)), { className: "primary" }),
    unread && control("Use the labels in the report", [], finish, { className: blank ? "" : "primary" }),
    !unread && h("a.button", { href: byId("study").href }, "See the results"),
    h("span.moves", null, back()),
  ];
}

function show(index) {
  if (index !== at) reason = "";
  [at, actions] = [index, new Map()];
  const done = Object.keys(labels).length;
  fill(
    byId("count"),
    h("progress.grow", { max: rows.length, value: done, ariaLabel: "Labelled" }),
    h("span.soft", { role: "status" }, at < rows.length && `Session ${at + 1} · `, `${done} of ${rows.length} labelled`),
  );
  fill(byId("keys"), at < rows.length ? showRow(rows[at]) : showEnd());
  byId("main").scrollTo(0, 0);
  const first = byId("keys").querySelector(at < rows.length ? "input" : "button, a");
  (first ?? byId("case")).focus({ preventScroll: true });
}

function begin(sample) {
  ({ rows, labels } = sample);
  if (!sample.can_draw) return show(nextBlank(0));
  fill(
    byId("case"),
    h("p.prose", null, "A judge that favours one arm's style makes a difference that is not there. Label a sample, without its arms or the judge's scores, and the test is corrected by your labels."),
    h("p.prose.soft", null, "It is the sample that goalgraph label draws. Do this before you read the transcripts, or have someone else do it."),
  );
  async function draw() {
    fill(byId("trouble"), h("p.soft", { role: "status" }, "Drawing…"));
    begin({ ...(await post(`${address}/sample`)), can_draw: false });
    fill(byId("trouble"));
  }
  const drawn = rows.length > 0 && control("Label what is drawn", [], () => show(nextBlank(0)));
  fill(byId("keys"), control("Draw the sample", [], draw, { className: "primary" }), drawn).firstChild.focus();
}

document.addEventListener("keydown", (event) => {
  // A held key must neither label a run of sessions nor press the button that follows them.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  const action = actions.get(event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const isTyping = event.target.matches("input") && (event.target.value !== "" || event.target.type !== "number");
  if (!action || event.repeat || event.ctrlKey || event.metaKey || event.altKey || isTyping) return;
  event.preventDefault();
  attempt(action);
});

await attempt(async () => {
  fill(byId("case"));
  begin(await get(`${address}/sample`));
});
