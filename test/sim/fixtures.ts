import { spawnSync } from 'node:child_process';

/** `npm run sim -- FLAGS`. */
export function sim(flags: string) {
  const args = ['--import', './scripts/from-source.ts', 'scripts/sim/main.ts', ...flags.split(' ')];
  return spawnSync(process.execPath, args, { encoding: 'utf8', maxBuffer: 64 << 20 });
}
