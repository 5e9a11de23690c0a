import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';

test('the simulator notices when collection takes a copy that another manifest shares', () => {
  const flags = '--seeds 100 --bail --without shared-copy'.split(' ');
  const args = ['--import', './scripts/from-source.ts', 'scripts/sim/main.ts', ...flags];
  expect(spawnSync(process.execPath, args, { encoding: 'utf8' }).stdout).toMatch(/^seed \d+.* collection: /);
});
