// A stretch of one sequence, with an arc for each called pair.

const LABEL_ANGLE = 35;

function drawExample({ names, positions, linked, arcs }) {
  const labels = names.map((name, at) => shortened(name) + (linked[at] === null ? "" : ` in ${shortened(linked[at])}`));
  const [longest, radians] = [highest(labels.map(textWidth)), (LABEL_ANGLE * Math.PI) / 180];
  const [reach, drop] = [longest * Math.cos(radians), longest * Math.sin(radians)];
  const step = Math.min(Math.max((byId("arcs").clientWidth - reach - 32) / Math.max(names.length - 1, 1), 36), 96);
  const rise = (distance) => 14 + 30 * Math.sqrt(distance);
  const line = highest(arcs.map(([cause, effect]) => rise(Math.abs(effect - cause))), 0) * 0.75 + 28;
  const x = (place) => 16 + place * step;

  const strongest = highest(arcs.map(([, , cmi]) => cmi));
  const curves = [...arcs].reverse().map(([cause, effect, cmi, direction]) => {
    const [top, end] = [line - 12 - rise(Math.abs(effect - cause)), [x(effect) - 3, line - 7 - HEAD_LENGTH]];
    const shaft = `M${x(cause) + 3} ${line - 6}C${x(cause) + 8} ${top} ${end[0] - 6} ${top} ${end}`;
    const title = `${names[cause]} → ${names[effect]}\n${direction}, ${amount(cmi)} nats`;
    return arrow(direction, shaft, end, 80, 1 + 2 * Math.sqrt(cmi / strongest), title);
  });
  const involved = new Set(arcs.flatMap(([cause, effect]) => [cause, effect]));
  const events = labels.map((label, place) => {
    const kind = `event ${involved.has(place) ? "involved" : ""} ${linked[place] === null ? "" : "linked"}`;
    return svg(
      "g",
      { class: kind, transform: `translate(${x(place)} ${line})` },
      tooltip(`${names[place]}, at position ${positions[place]}`),
      svg("circle", { r: 4 }),
      svg("text", { transform: `translate(2 15) rotate(${LABEL_ANGLE})` }, label),
    );
  });
  const axis = svg("path", { class: "rule", d: `M${x(0)} ${line}H${x(names.length - 1)}` });
  const [width, height] = [x(names.length - 1) + reach + 14, line + drop + 28];
  byId("arcs").replaceChildren(picture("An example", width, height, 1, axis, curves, events));
}

function offerExamples(examples) {
  byId("example").append(
    ...examples.map(({ sequence, positions, linked, length }, index) => {
      const own = positions.filter((_, place) => linked[place] === null);
      const stretch = own.length < length ? `, positions ${own[0]} to ${own.at(-1)}` : "";
      return html("option", { value: index }, shortened(sequence) + stretch);
    }),
  );
  byId("example").onchange = ({ target }) => drawExample(examples[target.value]);
  drawExample(examples[0]);
}
