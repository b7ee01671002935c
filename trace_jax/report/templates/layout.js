// A layered drawing of a directed graph (Sugiyama's method): causes come before their effects.
// `along` runs from causes to effects, and `across` runs within a layer.

const NODE_HEIGHT = 28;
const MARGIN = 24;
const PART_GAP = 36;

// Takes the edges strongest first. Returns the connected parts, packed, with their centres and routes.
function layOut(edges, widthOf, rowWidth, isUpright) {
  const parts = connectedParts(edges).map((part) => layOutPart(part, widthOf, isUpright));
  parts.sort((a, b) => b.height - a.height || b.width - a.width);
  const width = highest(parts.map((part) => part.width), rowWidth - 2 * MARGIN);
  const placed = [];
  for (const part of parts) {
    Object.assign(part, freeCorner(part, placed, width));
    placed.push(part);
  }
  return {
    parts,
    width: highest(parts.map((part) => part.x + part.width), 0) + 2 * MARGIN,
    height: highest(parts.map((part) => part.y + part.height), 0) + 2 * MARGIN,
  };
}

// The highest place, and then the leftmost, below all that is placed above it.
function freeCorner(part, placed, width) {
  const lefts = new Set([0, ...placed.map((other) => other.x + other.width + PART_GAP)]);
  const corners = [...lefts].filter((x) => x + part.width <= width).map((x) => {
    const above = placed.filter((other) => other.x < x + part.width + PART_GAP && x < other.x + other.width + PART_GAP);
    return { x, y: highest(above.map((other) => other.y + other.height + PART_GAP * 0.7), 0) };
  });
  return corners.sort((a, b) => a.y - b.y || a.x - b.x)[0];
}

function connectedParts(edges) {
  const parent = new Map();
  const root = (type) => (parent.has(type) ? root(parent.get(type)) : type);
  for (const { cause, effect } of edges) if (root(cause) !== root(effect)) parent.set(root(effect), root(cause));
  const parts = new Map(edges.map((edge) => [root(edge.cause), []]));
  for (const edge of edges) parts.get(root(edge.cause)).push(edge);
  return [...parts.values()];
}

function layOutPart(edges, widthOf, isUpright) {
  const nodes = new Map();
  for (const type of edges.flatMap((edge) => [edge.cause, edge.effect])) {
    const [length, breadth] = isUpright ? [NODE_HEIGHT, widthOf(type)] : [widthOf(type), NODE_HEIGHT];
    nodes.set(type, { type, length, breadth, before: [], after: [] });
  }
  const links = withoutCycles(edges.filter((edge) => edge.cause !== edge.effect), nodes);
  rank([...nodes.values()]);
  const layers = intoLayers([...nodes.values()], links);
  placeAcross(layers);
  const length = placeAlong(layers, isUpright ? 40 : 56);
  const breadth = highest(layers.flat().map((node) => node.across + node.breadth / 2));
  const point = (along, across) => (isUpright ? [across, along] : [along, across]);
  const [width, height] = point(length, breadth);
  const centres = new Map([...nodes].map(([type, node]) => [type, point(node.along, node.across)]));
  const routes = new Map(links.map((link) => [link.edge, route(link, point)]));
  for (const edge of edges.filter(({ cause, effect }) => cause === effect)) {
    routes.set(edge, loopAbove(centres.get(edge.cause), widthOf(edge.cause)));
  }
  return { width, height, centres, routes };
}

function loopAbove([x, y], width) {
  const [right, top] = [x + width / 2, y - NODE_HEIGHT / 2];
  const end = [right - 17, top - 8];
  const shaft = `M${right - 3} ${top + 1}C${right + 3} ${top - 14} ${right - 15} ${top - 16} ${end}`;
  return { shaft, end, angle: 100 };
}

// An edge that would close a cycle of stronger ones is laid backwards.
function withoutCycles(edges, nodes) {
  return edges.map((edge) => {
    const ends = [nodes.get(edge.cause), nodes.get(edge.effect)];
    const reached = new Set([ends[1]]);
    for (const node of reached) node.after.forEach((next) => reached.add(next));
    const isBackward = reached.has(ends[0]);
    const [from, to] = isBackward ? ends.reverse() : ends;
    from.after.push(to);
    to.before.push(from);
    return { edge, from, to, isBackward };
  });
}

function rank(nodes) {
  const depth = (node) => (node.layer ??= highest(node.before.map(depth), -1) + 1);
  nodes.forEach(depth);
  // A node with more edges out than in shortens them by moving up to its effects.
  for (const node of nodes.sort((a, b) => b.layer - a.layer)) {
    if (node.after.length > node.before.length) node.layer = lowest(node.after.map((next) => next.layer)) - 1;
  }
}

// A long edge gets a waypoint in each layer that it crosses, which keeps it clear of the nodes there.
function intoLayers(nodes, links) {
  const layers = [];
  const add = (node) => (layers[node.layer] ??= []).push(Object.assign(node, { before: [], after: [] }));
  nodes.forEach(add);
  for (const link of links) {
    link.stops = [link.from];
    for (let layer = link.from.layer + 1; layer <= link.to.layer; layer++) {
      const stop = layer === link.to.layer ? link.to : { layer, length: 0, breadth: 0 };
      if (stop !== link.to) add(stop);
      link.stops.at(-1).after.push(stop);
      stop.before.push(link.stops.at(-1));
      link.stops.push(stop);
    }
  }
  return layers.filter(Boolean);
}

// Sweeps back and forth, moving each node towards its neighbours. The early sweeps also reorder the layers.
function placeAcross(layers) {
  layers.forEach((layer) => spread(layer, layer.map(() => 0)));
  for (let sweep = 0; sweep < 24; sweep++) {
    const reorders = sweep < 12;
    for (const layer of sweep % 2 ? [...layers].reverse() : layers) {
      for (const node of layer) {
        const side = sweep % 2 ? node.after : node.before;
        const guides = reorders && side.length ? side : [...node.before, ...node.after];
        node.wish = guides.length ? sum(guides.map((guide) => guide.across)) / guides.length : node.across;
      }
      if (reorders) layer.sort((a, b) => a.wish - b.wish);
      spread(layer, layer.map((node) => node.wish));
    }
  }
  const start = lowest(layers.flat().map((node) => node.across - node.breadth / 2));
  for (const node of layers.flat()) node.across -= start;
}

// The places nearest to the wishes that keep the order and the gaps, by pooling adjacent violators.
function spread(layer, wishes) {
  const pools = [];
  let offset = 0;
  layer.forEach((node, index) => {
    const last = layer[index - 1];
    if (last) offset += (last.breadth + node.breadth) / 2 + (last.breadth || node.breadth ? 16 : 8);
    node.across = offset;
    let pool = { total: wishes[index] - offset, nodes: [node] };
    while (pools.length && pools.at(-1).total / pools.at(-1).nodes.length > pool.total / pool.nodes.length) {
      const earlier = pools.pop();
      pool = { total: earlier.total + pool.total, nodes: earlier.nodes.concat(pool.nodes) };
    }
    pools.push(pool);
  });
  for (const { total, nodes } of pools) for (const node of nodes) node.across += total / nodes.length;
}

function placeAlong(layers, gap) {
  let end = 0;
  for (const layer of layers) {
    const length = highest(layer.map((node) => node.length));
    // Steep edges need more room to be told apart.
    const climb = highest(layer.flatMap((node) => node.before.map((last) => Math.abs(last.across - node.across))), 0);
    const start = end && end + gap + Math.min(climb / 7, gap);
    for (const node of layer) Object.assign(node, { along: start + length / 2, layerLength: length });
    end = start + length;
  }
  return end;
}

// Edges meet a node side by side, in the order in which they arrive.
function port(node, neighbour) {
  const side = neighbour.layer > node.layer ? node.after : node.before;
  if (!node.breadth) return node.across;
  const taken = (node.taken ??= new Map()).get(neighbour) ?? 0;
  node.taken.set(neighbour, taken + 1);
  const place = side.filter((other) => other.across < neighbour.across).length + taken;
  return node.across + (place - (side.length - 1) / 2) * Math.min(12, (node.breadth - 6) / side.length);
}

function route(link, point) {
  const [stops, way] = link.isBackward ? [[...link.stops].reverse(), -1] : [link.stops, 1];
  const across = stops.map((stop, index) => port(stop, stops[index ? index - 1 : 1]));
  const tip = stops.at(-1).along - way * (stops.at(-1).length / 2 + HEAD_LENGTH + 1);
  let shaft = `M${point(stops[0].along + (way * stops[0].length) / 2, across[0])}`;
  for (let index = 1; index < stops.length; index++) {
    const from = stops[index - 1].along + (way * stops[index - 1].layerLength) / 2;
    const to = stops[index].along - way * (stops[index].layerLength / 2 + HEAD_LENGTH + 1);
    const [was, is, middle] = [across[index - 1], across[index], (from + to) / 2];
    shaft += `L${point(from, was)}C${point(middle, was)} ${point(middle, is)} ${point(to, is)}`;
  }
  const [end, [dx, dy]] = [point(tip, across.at(-1)), point(way, 0)];
  return { shaft: `${shaft}L${end}`, end, angle: (Math.atan2(dy, dx) * 180) / Math.PI };
}
