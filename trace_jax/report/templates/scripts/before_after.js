// The plain count behind an edge: its effects by how far they lie before or after its cause.

function drawBeforeAfter(edge) {
  const { counts, chance, width, reach } = edge.evidence;
  const middle = (counts.length - 1) / 2;
  const distance = (bars) => (run.isByTime ? duration(bars * width) : counted(bars * width, "step"));
  const sideOf = (index) => (index < middle ? "before" : "after");
  const titleOf = (index) =>
    index === middle ? "at the same time" : `up to ${distance(Math.abs(index - middle))} ${sideOf(index)}`;
  const kindOf = (index) =>
    index === middle ? "together" : index > middle && edge.direction !== "together" ? edge.direction : "";

  const draw = ({ x, y, xTick, top, bottom }) => {
    const at = (index) => x(index / counts.length);
    const [left, right] = [at(middle - reach), at(middle + reach + 1)];
    return [
      svg("rect", { class: "band", x: left, y: top, width: right - left, height: bottom - top }),
      counts.map((count, i) => bar(kindOf(i), at(i), at(i + 1), y(count), y(0), `${titleOf(i)}: ${amount(count)}`)),
      svg("path", {
        class: "mark",
        d: chance.map((value, i) => `${i ? "L" : "M"}${at(i)} ${y(value)}H${at(i + 1)}`).join(""),
      }),
      xTick(x(0), `${distance(middle)} before`, "start"),
      xTick(x(0.5), "cause"),
      xTick(x(1), `${distance(middle)} after`, "end"),
    ];
  };
  const ticks = roundTicks(0, highest([...counts, ...chance]), 1);
  chart(byId("before-after"), { label: "The effect before and after the cause", ticks, height: 136 }, draw);

  const near = (values, side) =>
    sum(values.slice(...(side > 0 ? [middle + 1, middle + 1 + reach] : [middle - reach, middle])));
  const byChance = edge.direction === "together" ? chance[middle] : near(chance, 1);
  const totals = { before: near(counts, -1), tied: counts[middle], after: near(counts, 1), chance: byChance };
  fill(
    byId("plain-count"),
    html("p", {}, countInWords(edge, distance(reach), totals)),
    note(countRemarks(edge, totals)),
  );
}

function countInWords(edge, within, { before, tied, after, chance }) {
  const [cause, effect, times] = [named(edge.cause), named(edge.effect), bold(counted(after, "time"))];
  const when = edge.direction === "together" ? "at the same time" : "after";
  const byChance = `Spread evenly (dashed), it would come ${counted(Number(chance.toPrecision(2)), "time")} ${when}.`;
  if (edge.cause === edge.effect)
    return phrase`Within ${within} of one ${cause}, another followed ${times}. ${byChance}`;
  const ties = tied ? phrase`, and ${bold(amount(tied))} at the same time` : null;
  return phrase`Within ${within} of ${cause}, ${effect} came ${times} after, ${bold(amount(before))} before${ties}. ${byChance}`;
}

function countRemarks(edge, { before, tied, after, chance }) {
  const { num_causes: numCauses, is_linked: isLinked } = edge.evidence;
  const rival = edge.cause === edge.effect ? chance : before;
  const agrees = {
    promotes: after > rival || (edge.delay === 0 && tied > 0),
    inhibits: after < rival,
    together: tied > 0,
  }[edge.direction];
  const causes = numCauses < edge.cause.count ? `an even sample of ${amount(numCauses)} of the` : "all";
  return [
    edge.called && !agrees && bold("This plain count does not bear the edge out, so it rests on the model alone. "),
    `Counted around ${causes} ${counted(edge.cause.count, "event")} of the cause, in its own sequence`,
    isLinked ? " and those linked to it." : ".",
    !run.isByTime && " A step is one event, or all that share a time.",
  ];
}
