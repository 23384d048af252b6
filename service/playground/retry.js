// Trying until the server answers, with a backoff.

import { Trouble } from "./problems.js";
import { redraw } from "./redraw.js";

const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [250, 4000];

const troubles = new Map(); // of each attempt that is still being repeated

export const currentTrouble = () => [...troubles.values()].at(-1);

/** `attempt` must be safe to repeat. It is told how often it has failed. */
export async function persist(attempt) {
  try {
    for (let failures = 0; ; failures++) {
      try {
        return await attempt(failures);
      } catch (error) {
        if (!(error instanceof Trouble)) throw error;
        troubles.set(attempt, error.message);
        redraw();
      }
      const pause = Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS);
      await new Promise((resolve) => setTimeout(resolve, pause * (1 - Math.random() / 4)));
    }
  } finally {
    if (troubles.delete(attempt)) redraw();
  }
}
