/**
 * What reading a file costs at its worst, in time and in memory. It is counted, so that whether a file is refused never
 * depends on the machine. With aliases, a file's size says little about it.
 */

/** Beside 1 for each character. */
export const WEIGHTS = { value: 32, expressionCharacter: 8, schedule: 1000 } as const;

/** It shows the weight of a file that is refused, too. */
export interface Scale {
  weight: number;
}
