// The view as it stands in the address. Types go by name, so a link still works when the page is written again.

const FIRST_VIEW = Object.freeze({
  focus: null,
  steps: Infinity,
  top: 30,
  uncalled: false,
  edge: null,
  sort: "-score",
  page: 1,
  example: 1,
  large: false,
});

function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const typeAt = (name) => run.typeNamed.get(fields.get(name)) ?? null;
  const read = { ...FIRST_VIEW, focus: typeAt("focus"), edge: edgeBetween(typeAt("cause"), typeAt("effect")) };
  for (const [name, text] of fields) {
    const kind = typeof FIRST_VIEW[name];
    if (kind === "number" && /^[1-9]\d*$/.test(text)) read[name] = Number(text);
    if (kind === "boolean") read[name] = text === "true";
    if (kind === "string") read[name] = text;
  }
  return { ...read, isStale: (fields.has("focus") && !read.focus) || (fields.has("cause") && !read.edge) };
}

function addressOf(view) {
  const fields = new URLSearchParams();
  if (view.focus) fields.set("focus", view.focus.name);
  for (const end of view.edge ? ["cause", "effect"] : []) fields.set(end, view.edge[end].name);
  for (const [name, first] of Object.entries(FIRST_VIEW)) {
    if (first !== null && view[name] !== first) fields.set(name, view[name]);
  }
  return Object.assign(new URL(location.href), { hash: fields.toString() }).href;
}
