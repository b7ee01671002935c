// Smooth lines through dagre's waypoints. `along` runs from causes to effects, and `across` within a layer.

function routesOf(lines, boxes, isUpright) {
  const point = (along, across) => (isUpright ? [across, along] : [along, across]);
  const turned = ({ x, y, width = 0, height = 0 }) => {
    const [[along, across], [length, breadth]] = [point(x, y), point(width, height)];
    return { along, across, length, breadth };
  };
  // Lines run straight through a layer that holds boxes or labels, and bend only between such layers.
  const labels = [...lines.values()].filter((line) => line.width);
  const layers = Map.groupBy([...boxes.values(), ...labels].map(turned), (box) => Math.round(box.along));
  const halfLayer = ({ along }) =>
    highest(
      (layers.get(Math.round(along)) ?? []).map((box) => box.length / 2),
      0,
    );

  const links = [...lines].map(([edge, line]) => {
    const waypoints = line.points.slice(1, -1).map(turned);
    const end = (type, next) => ({ ...turned(boxes.get(type)), type, next });
    const stops = [end(edge.cause, waypoints[0]), ...waypoints.filter(halfLayer), end(edge.effect, waypoints.at(-1))];
    return { edge, stops, labelAt: line.width ? [line.x, line.y] : null };
  });
  spreadPorts(links.flatMap(({ stops }) => [stops[0], stops.at(-1)]));
  return new Map(links.map(({ edge, stops, labelAt }) => [edge, { ...through(stops, halfLayer, point), labelAt }]));
}

// Lines meet a box side by side, in the order in which they arrive.
function spreadPorts(ends) {
  for (const side of Map.groupBy(ends, (end) => `${end.type.id} ${end.next.along > end.along}`).values()) {
    const gap = Math.min(PORT_GAP + 2, (side[0].breadth - 6) / side.length);
    side.sort((a, b) => a.next.across - b.next.across);
    side.forEach((end, place) => (end.across += (place - (side.length - 1) / 2) * gap));
  }
}

function through(stops, halfLayer, point) {
  const [first, last] = [stops[0], stops.at(-1)];
  const way = Math.sign(last.along - first.along);
  let shaft = `M${point(first.along + (way * first.length) / 2, first.across)}`;
  for (const [index, stop] of stops.slice(1).entries()) {
    const from = stops[index].along + way * halfLayer(stops[index]);
    const to = stop.along - way * (halfLayer(stop) + (stop === last ? HEAD_LENGTH + 2 : 0));
    const [was, is, middle] = [stops[index].across, stop.across, (from + to) / 2];
    shaft += `L${point(from, was)}C${point(middle, was)} ${point(middle, is)} ${point(to, is)}`;
  }
  const [end, [dx, dy]] = [point(last.along - way * (last.length / 2 + HEAD_LENGTH + 1), last.across), point(way, 0)];
  return { shaft: `${shaft}L${end}`, end, angle: (Math.atan2(dy, dx) * 180) / Math.PI };
}

function loopAbove({ x, y, width, height }) {
  const [right, top] = [x + width / 2, y - height / 2];
  const end = [right - 8, top - HEAD_LENGTH];
  return { shaft: `M${right} ${top + 9}C${right + 20} ${top + 6} ${right + 2} ${top - 28} ${end}`, end, angle: 110 };
}
