// Numbers, and how they are written.

const sum = (values) => values.reduce((total, value) => total + value, 0);
const highest = (values, start = -Infinity) => values.reduce((best, value) => Math.max(best, value), start);
const lowest = (values) => -highest(values.map((value) => -value));
const clamp = (value, low, high) => Math.max(Math.min(value, high), low);

function amount(value) {
  if (value === null) return "";
  const size = Math.abs(value);
  if (size > 0 && size < 0.001) return value.toExponential(0);
  return value.toLocaleString("en", size >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

const counted = (count, noun) => `${amount(count)} ${noun}${count === 1 ? "" : "s"}`;
const compact = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 4 });
const percent = (share) => `${amount(100 * share)}%`;

const LONGER_UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["min", 60],
];

function duration(value) {
  if (value === null) return "";
  if (!run.timeUnit) return counted(value, "unit");
  if (run.timeUnit !== "s") return `${amount(value)} ${run.timeUnit}`;
  if (value > 0 && value < 0.1) return `${amount(value * 1000)} ms`;
  const [unit, seconds] = LONGER_UNITS.find(([, length]) => value >= 2 * length || value === length) ?? ["s", 1];
  return `${amount(value / seconds)} ${unit}`;
}
