import { sum } from '../../protocol/core/numbers.ts';
import { HOUR_MS } from '../../protocol/core/time.ts';
import type { Result } from './simulate.ts';

interface Counts {
  seeds: number;
  jobs: number;
  faults: number;
  violations: number;
}

export function countsOf(results: Result[]): Counts {
  return {
    seeds: results.length,
    jobs: sum(results, ({ jobs }) => jobs),
    faults: sum(results, ({ faults }) => sum([...faults.values()], (count) => count)),
    violations: sum(results, ({ violations }) => violations.length),
  };
}

/** `flags` are those that a replay has to repeat. */
export function describeFailure({ seed, violations }: Result, flags: string[]): string {
  return [
    ...violations.map(({ rule, at, message }) => `seed ${seed}, at ${at} s, ${rule}: ${message}`),
    `  replay: ${['npm run sim -- --seed', seed, ...flags, '--trace'].join(' ')}`,
  ].join('\n');
}

export function summarize(results: Result[]): string {
  const { seeds, jobs, faults, violations } = countsOf(results);
  const kinds = [...new Set(results.flatMap((result) => [...result.faults.keys()]))].sort();
  const hours = sum(results, ({ virtualMs }) => virtualMs) / HOUR_MS;
  const played = (['pushes', 'merges'] as const).find((what) => results.some((result) => result[what] > 0));
  const rows: [string, string | number][] = [
    ['seeds', seeds],
    played ? [played, sum(results, (result) => result[played])] : ['jobs', jobs],
    ['AWS calls', sum(results, ({ calls }) => calls)],
    ['virtual hours', hours.toFixed(1)],
    ['faults', faults],
    ...kinds.map((kind): [string, number] => [
      `  ${kind}`,
      sum(results, (result) => result.faults.get(kind) ?? 0),
    ]),
    ['violations', violations],
  ];
  if (seeds === 1) rows.push(['trace hash', results[0]?.digest ?? '']);
  return rows.map(([name, value]) => name.padEnd(22) + String(value).padStart(16)).join('\n');
}
