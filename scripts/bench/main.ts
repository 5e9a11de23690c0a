/** `npm run bench -- SCENARIO [--json]`. Each scenario's file says what it does and how it counts. */
import { resolve } from 'node:path';
import { Argument, program } from 'commander';
import type { Options, Scenario } from './core/scenario.ts';

const SCENARIOS: Record<string, () => Promise<{ scenario: Scenario }>> = {
  dispatch: () => import('./dispatch.ts'),
  throughput: () => import('./throughput.ts'),
  fairness: () => import('./fairness.ts'),
  flood: () => import('./flood.ts'),
  growth: () => import('./growth.ts'),
  cache: () => import('./cache.ts'),
  'large-artifact': () => import('./large-artifact.ts'),
  startup: () => import('./startup.ts'),
  'cold-start': () => import('./cold-start.ts'),
  logs: () => import('./logs.ts'),
  masking: () => import('./masking.ts'),
  soak: () => import('./soak.ts'),
  cost: () => import('./cost.ts'),
  'idle-cost': () => import('./idle-cost.ts'),
  git: () => import('./git.ts'),
  search: () => import('./search.ts'),
  'warm-pool': () => import('./warm-pool.ts'),
  'merge-queue': () => import('./merge-queue.ts'),
};

// npm has left the folder in which it was called.
const fromCaller = (dir: string): string => resolve(process.env.INIT_CWD ?? '', dir);

program
  .name('npm run bench --')
  .addArgument(new Argument('<scenario>').choices(Object.keys(SCENARIOS)))
  .option('--json', 'print one flat object')
  .option('--repo <DIR>', 'for git: measure this repository', fromCaller)
  .option('--corpus <DIR>', 'for search: measure the text files in this folder', fromCaller)
  .option('--opensearch-only', 'for search, under scripts/with-opensearch.sh: skip the embedded engine')
  .option('--only <FIGURE>', 'for git: take this figure alone')
  .parse();

const load = SCENARIOS[program.args[0] ?? ''] ?? program.error('no such scenario');
const { scenario } = await load();
const { json, ...options } = program.opts<Options & { json?: true }>();
const stray = Object.keys(options).find((given) => !scenario.options?.some((name) => name === given));
if (stray) program.error(`error: this scenario has no --${stray}`);
if (options.only !== undefined && !Object.hasOwn(scenario.targets, options.only))
  program.error(`error: --only must be one of ${Object.keys(scenario.targets).join(', ')}`);
const figures = Object.fromEntries(
  Object.entries(await scenario.run(options)).map(([name, value]) => [name, Number(value.toPrecision(4))]),
);

if (json) {
  console.log(JSON.stringify(figures));
} else {
  const rows = Object.entries(figures).map(([name, value]) => {
    const { atMost = Infinity, atLeast = -Infinity } = scenario.targets[name] ?? {};
    if (!scenario.targets[name]) return [name, { value }];
    const target = Number.isFinite(atMost) ? `≤ ${atMost}` : `≥ ${atLeast}`;
    return [name, { value, target, met: value <= atMost && value >= atLeast }];
  });
  console.table(Object.fromEntries(rows));
}
