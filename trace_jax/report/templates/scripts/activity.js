// The whole log's events over time.

function drawActivity(box) {
  const { counts, starts, first, width, last } = run.activity;
  fill(byId("bar-width"), duration(width));
  chart(box, { label: "Events over time", ticks: roundTicks(0, highest(counts), 1) }, ({ x, y, xTick, top }) => {
    const at = (index) => x(index / counts.length);
    const middle = Math.floor(counts.length / 2);
    return [
      counts.map((count, i) =>
        bar("above", at(i), at(i + 1), y(count), y(0), `from ${starts[i]}: ${counted(count, "event")}`),
      ),
      run.floods.map((ends) => {
        const [left, right] = ends.map((time) => at((time - first) / width));
        return svg("rect", { class: "flood", x: left - 1, y: top - 10, width: right - left + 2, height: 7 });
      }),
      xTick(x(0), starts[0], "start"),
      box.clientWidth > 4 * textWidth(last) && middle > 0 && xTick(at(middle), starts[middle]),
      xTick(x(1), last, "end"),
    ];
  });
}
