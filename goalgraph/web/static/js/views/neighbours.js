// The keys that go to the next and the previous row of the grid.
const RELATIONS = { j: "next", k: "prev" };

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input:not([type=range]), select, textarea, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  document.querySelector(`#place a[rel="${RELATIONS[event.key]}"]`)?.click();
});
