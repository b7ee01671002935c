// The controls of the focus and the filter, and the line that says what is in view.

const SLIDER_STOPS = [1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 150, 200, 500, 1000, 2000];

// They do not depend on the focus, so focusing never moves the slider.
const sliderStops = () => [...SLIDER_STOPS.filter((stop) => stop < run.called.length), run.called.length];

function listenToControls() {
  listenToSearch();
  byId("whole").onclick = () => focusOn(null);
  byId("steps").onchange = ({ target }) => go({ steps: Number(target.value) });
  // One drag is one step of the browser's history.
  let isDragging = false;
  byId("top").oninput = ({ target }) => {
    go({ top: sliderStops()[target.value] }, { replaces: isDragging });
    isDragging = true;
  };
  byId("top").onchange = () => (isDragging = false);
}

function drawControls() {
  const [stops, top] = [sliderStops(), Math.min(view.top, run.called.length)];
  Object.assign(byId("top"), { max: stops.length - 1, value: stops.findIndex((stop) => stop >= top) });
  byId("top").ariaValueText = byId("top-count").value = counted(top, "edge");
  byId("top-label").hidden = stops.length < 2;
  byId("steps").value = view.steps;
  byId("focus-controls").hidden = !view.focus;
  byId("stale").hidden = !view.isStale;
  fill(byId("in-view"), describeView());
}

function describeView() {
  const [{ edges, numCandidates }, { focus }] = [selection, view];
  const count =
    edges.length < numCandidates
      ? `The ${amount(edges.length)} ${focus ? "nearest" : "clearest"} of ${counted(numCandidates, "edge")}`
      : ({ 0: "No edge", 1: "The one edge" }[edges.length] ?? `All ${amount(edges.length)} edges`);
  return focus ? phrase`${count} around ${named(focus)}, which has ${counted(focus.count, "event")}` : count;
}
