/** `npm run bench -- SCENARIO [--json]`. Each scenario's file says what it does and how it counts. */
import { Argument, program } from 'commander';
import type { Scenario } from './core/scenario.ts';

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
  'warm-pool': () => import('./warm-pool.ts'),
};

program
  .name('npm run bench --')
  .addArgument(new Argument('<scenario>').choices(Object.keys(SCENARIOS)))
  .option('--json', 'print one flat object')
  .parse();

const load = SCENARIOS[program.args[0] ?? ''] ?? program.error('no such scenario');
const { scenario } = await load();
const figures = Object.fromEntries(
  Object.entries(await scenario.run()).map(([name, value]) => [name, Number(value.toPrecision(4))]),
);

if (program.opts().json) {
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
