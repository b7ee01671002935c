// An edge's row of graph.csv, in words.

// Runs of older formats hold no reasons.
const whyUncalled = (edge) => edge.reason || "its evidence is too weak for the number of pairs tested";

function verdict(edge) {
  const [seen, expected] = [bold(counted(edge.support, "time")), bold(amount(edge.expected))];
  const count =
    edge.direction === "together"
      ? phrase`They came at the same time ${seen}, where chance would give ${expected}.`
      : phrase`${seen}, ${named(edge.effect)} followed ${named(edge.cause)}. Without that cause, ${expected} were expected.`;
  return [html("p", {}, decision(edge)), html("p", {}, count), comparison(edge), note(strengthInWords(edge))];
}

function decision(edge) {
  const limit = percent(run.errorRate);
  if (edge.prior === "required" && edge.called) return bold("Called because your prior table requires it.");
  if (edge.prior === "forbidden") return bold("Not called, because your prior table forbids it.");
  const risk = edge.q_value < 1e-4 ? "under 0.01%" : `up to ${percent(edge.q_value)}`;
  const rate = `Of edges this clear, ${risk} would be false; the limit is ${limit}.`;
  return [bold(edge.called ? "Called." : `Not called: ${whyUncalled(edge)}.`), " ", rate];
}

function comparison({ support, expected, direction }) {
  const meter = (label, value, kind) => [
    html("span", {}, label),
    html("span", { class: `meter ${kind}`, style: `width: ${(100 * value) / Math.max(support, expected, 1)}%` }),
  ];
  return html(
    "div",
    { class: "meters", "aria-hidden": true },
    meter("seen", support, direction),
    meter("expected", expected, ""),
  );
}

function strengthInWords(edge) {
  const range =
    edge.strength_low === null
      ? ""
      : `, with a 95% interval of ${amount(edge.strength_low)} to ${amount(edge.strength_high)}`;
  const distances = [
    run.hasClock && edge.delay !== null && duration(edge.delay),
    edge.lag !== null && counted(edge.lag, "event"),
  ];
  const distance = distances.filter(Boolean).join(", or ");
  return [
    `Strength ${amount(edge.strength)}${range}.`,
    distance && edge.direction !== "together" ? ` Typical distance: ${distance}.` : "",
  ];
}
