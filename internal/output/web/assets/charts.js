
// Reads values off the charts at the time that a pointer, a finger or the arrow keys choose.
let chosenTime = null;

const readouts = () => JSON.parse(main.querySelector(".charts")?.dataset.readouts ?? "[]");

function nearest(points) {
  if (chosenTime === null) return points.length - 1;
  return points.reduce((best, point, i) => (Math.abs(point.at - chosenTime) < Math.abs(points[best].at - chosenTime) ? i : best), 0);
}

function showReadout() {
  const points = readouts(), index = nearest(points), x = (100 * (index + 1)) / points.length, shown = chosenTime !== null;
  main.querySelectorAll(".plot").forEach((plot, chart) => {
    const text = `${formatTime(points[index].at, "clock")} · ${points[index].texts[chart]}`;
    Object.assign(plot, { ariaValueMin: 0, ariaValueMax: points.length - 1, ariaValueNow: index, ariaValueText: text });
    Object.assign(plot.querySelector("output"), { textContent: shown ? text : "", className: x > 50 ? "left" : "right" });
    const cursor = { x1: x + "%", x2: x + "%", visibility: shown ? "visible" : "hidden" };
    for (const name in cursor) plot.querySelector(".cursor").setAttribute(name, cursor[name]);
  });
}

function choose(index) {
  const points = readouts();
  chosenTime = index === null ? null : points[Math.max(Math.min(index, points.length - 1), 0)].at;
  showReadout();
}

function onPlot(type, handle) {
  main.addEventListener(type, (event) => {
    const plot = event.target.closest(".plot");
    if (plot) handle(event, plot);
  });
}

for (const type of ["pointerdown", "pointermove"]) {
  onPlot(type, (event, plot) => {
    const { left, width } = plot.getBoundingClientRect();
    choose(Math.floor(((event.clientX - left) / width) * readouts().length));
  });
}
// A finger leaves the chart when it is lifted, and what it chose should stay.
onPlot("pointerout", (event) => event.pointerType === "mouse" && choose(null));
onPlot("focusin", () => choose(nearest(readouts())));
onPlot("focusout", () => choose(null));
onPlot("keydown", (event) => {
  const steps = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity }[event.key];
  if (steps === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  choose(nearest(readouts()) + steps);
});
showReadout();
