// The objects of a document, each named by its place: "nodes/0", or "" for the document itself.

export const LISTS = { nodes: "Nodes", edges: "Edges", loops: "Loops", groups: "Groups", policies: "Policies" };

export const listOf = (place) => place.split("/")[0];

export function partAt(document, place) {
  const [list, index] = place.split("/");
  return place ? document[list]?.[index] : document;
}

export function labelOf(list, part) {
  if (list === "edges")
    return `${part.from} → ${part.to}${part.when && part.when !== "always" ? `, ${part.when.verdict ?? part.when}` : ""}`;
  return (list !== "policies" && part.name.trim()) || part.id;
}

export const partsIn = (document, list) =>
  (document[list] ?? []).map((part, index) => ({ place: `${list}/${index}`, id: part.id, label: labelOf(list, part) }));

/** The first holder of an id, or else the document. */
export const placeOf = (document, id) =>
  Object.keys(LISTS)
    .flatMap((list) => partsIn(document, list))
    .find((each) => each.id === id)?.place ?? "";

/** What an id may refer to, in these lists. "scopes" stands for a policy's. */
export function targetsIn(document, lists) {
  const named = (list, prefix = "") =>
    partsIn(document, list).map(({ id, label }) => ({ value: prefix + id, label: prefix ? prefix + id : label }));
  if (!lists.includes("scopes")) return lists.flatMap((list) => named(list));
  return [
    { value: "graph", label: "graph" },
    ...["node", "edge", "loop"].flatMap((each) => named(`${each}s`, `${each}:`)),
  ];
}
