// Finding a type to focus on by any parts of its name, in any case.

const MAX_MATCHES = 12;

// The whole name comes first, then those that start with it, and then the more frequent.
function matchingTypes(query) {
  const folded = (text) => text.normalize("NFKC").toLowerCase().trim();
  const [wanted, words] = [folded(query), folded(query).split(/\s+/)];
  const merit = ({ name }) => (name === query) + (folded(name) === wanted) + folded(name).startsWith(wanted);
  return run.types
    .filter((type) => wanted && words.every((word) => folded(type.name).includes(word)))
    .sort((a, b) => merit(b) - merit(a) || b.count - a.count);
}

function listenToSearch() {
  const search = byId("search");
  const list = () => {
    const matches = matchingTypes(search.value);
    const buttons = matches
      .slice(0, MAX_MATCHES)
      .map((type) => button(`match ${type.id}`, () => take(type), type.name));
    const rest = matches.length > MAX_MATCHES && `and ${amount(matches.length - MAX_MATCHES)} more`;
    const among = run.types.length < run.numTypes ? ` among the ${amount(run.types.length)} on this page` : "";
    fill(byId("matches"), buttons, rest, Boolean(search.value.trim()) && !matches.length && `No type matches${among}.`);
  };
  const take = (type) => {
    search.value = "";
    search.focus({ preventScroll: true });
    list();
    focusOn(type);
  };
  search.oninput = list;
  search.onkeydown = ({ key }) => key === "Enter" && byId("matches").querySelector("button")?.click();
}
