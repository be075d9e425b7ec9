// The buttons that play and step the slider for time.

import { findInput, getNumber, saveFragment, setControl } from "./controls.js";
import { findElement } from "./dom.js";

/**
 * @typedef {object} Clock
 * @property {string} name The slider.
 * @property {() => number} getRate The slider's units per second of playback.
 * @property {() => number[]} listStops The values that stepping visits, in increasing order.
 */

/** @param {Clock} clock */
export function startClock({ name, getRate, listStops }) {
  const [slider, playButton] = [findInput(name), findElement("#toggle-playback")];
  const summary = findElement("#summary");
  let frameRequest = 0;

  function pausePlayback() {
    cancelAnimationFrame(frameRequest);
    frameRequest = 0;
    playButton.textContent = "Play";
    summary.ariaLive = "polite";
  }

  function startPlayback() {
    let time = Number(slider.value === slider.max ? slider.min : slider.value);
    let previousTimestamp = performance.now();
    const advanceFrame = () => {
      const timestamp = performance.now();
      time += ((timestamp - previousTimestamp) / 1000) * getRate();
      previousTimestamp = timestamp;
      if (Math.floor(time) !== getNumber(name)) setControl(name, Math.floor(time));
      frameRequest = requestAnimationFrame(advanceFrame);
      if (time >= Number(slider.max)) pausePlayback();
    };
    playButton.textContent = "Pause";
    // A screen reader could not announce every frame.
    summary.ariaLive = "off";
    advanceFrame();
  }

  /** @param {number | undefined} stop */
  function stepTo(stop) {
    pausePlayback();
    setControl(name, stop ?? getNumber(name));
    saveFragment();
  }

  playButton.addEventListener("click", () => (frameRequest ? stepTo(undefined) : startPlayback()));
  findElement("#step-back").addEventListener("click", () => {
    stepTo(listStops().findLast((stop) => stop < getNumber(name)));
  });
  findElement("#step-forward").addEventListener("click", () => {
    stepTo(listStops().find((stop) => stop > getNumber(name)));
  });
  slider.addEventListener("input", pausePlayback);
  findElement(".results").addEventListener("pointerdown", pausePlayback);
  addEventListener("hashchange", pausePlayback);
}
