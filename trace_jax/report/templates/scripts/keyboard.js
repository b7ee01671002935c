// Drawing replaces elements. The keyboard goes to the new one with the same key.

const MAX_PLACES = 50;
const keyboardPlaces = [];

// If that is gone, as after closing the evidence, it goes back to the last place that is still there.
function keepingKeyboardPlace(redraw) {
  const { id, dataset } = document.activeElement;
  const place = dataset.key ? `[data-key="${CSS.escape(dataset.key)}"]` : id && `#${id}`;
  if (place && place !== keyboardPlaces[0]) keyboardPlaces.unshift(place);
  keyboardPlaces.splice(MAX_PLACES);
  redraw();
  if (!place) return;
  [...keyboardPlaces, "#search"]
    .map((selector) => document.querySelector(selector))
    .find((element) => element?.checkVisibility() && !element.disabled)
    ?.focus({ preventScroll: true });
}

// The attributes that make a part of a drawing act as a button.
function pressable(key, label, action) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    action();
  };
  return { role: "button", tabindex: 0, "aria-label": label, "data-key": key, onclick: action, onkeydown };
}
