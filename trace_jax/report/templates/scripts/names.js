// Fitting names into drawings and sentences.

// Long names often differ only at their ends.
function shortened(name, length = 30) {
  const letters = [...name];
  const end = Math.floor(length / 3);
  return letters.length <= length
    ? name
    : [...letters.slice(0, length - end - 1), "…", ...letters.slice(-end)].join("");
}

// Up to three lines of about `length` letters, broken between words.
function wrapped(name, length) {
  const lines = [];
  for (const word of name.split(/(?<=[ _/])/)) {
    if (lines.length === 3 || (lines.length && (lines.at(-1) + word.trimEnd()).length <= length))
      lines.push(lines.pop() + word);
    else lines.push(word);
  }
  return lines.map((line) => shortened(line.trim(), Math.max(length, 18)));
}

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `13px ${getComputedStyle(document.body).fontFamily}`;
const textWidth = (text) => ruler.measureText(text).width;

// Set apart from the sentence, since a type may well be called "3".
const named = (type) => html("bdi", { class: "name" }, type.name);

const VERBS = { promotes: "promotes", inhibits: "inhibits", together: "occurs together with" };
const edgeName = (edge) => `${edge.cause.name} ${VERBS[edge.direction]} ${edge.effect.name}`;
