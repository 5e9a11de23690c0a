/** Times whole processes. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { range } from './scenario.ts';

export const exec = promisify(execFile);

/**
 * Each contestant's samples. They take turns, so that a busy spell of the machine falls on all alike. A first turn,
 * which fills caches, does not count.
 */
export async function inTurn<Sample>(
  contestants: Record<string, () => Promise<Sample>>,
  turns: number,
): Promise<Map<string, Sample[]>> {
  const samples = new Map(Object.keys(contestants).map((name): [string, Sample[]] => [name, []]));
  for (const turn of range(turns + 1)) {
    for (const [name, sample] of Object.entries(contestants)) {
      const value = await sample();
      if (turn > 0) samples.get(name)?.push(value);
    }
  }
  return samples;
}
