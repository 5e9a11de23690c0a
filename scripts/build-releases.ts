/** Builds each release from git history, with the packages of its own lock file, for the tests in test/release/. */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { RELEASES, releaseFolder } from './releases.ts';

for (const commit of Object.values(RELEASES)) {
  const folder = releaseFolder(commit);
  // A build writes this file last.
  if (existsSync(join(folder, 'dist/NOTICES.txt'))) continue;
  console.log(`Building the release ${commit}, which needs the repository's history.`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const sources = execFileSync('git', ['archive', commit], { maxBuffer: Number.POSITIVE_INFINITY });
  execFileSync('tar', ['-x'], { cwd: folder, input: sources });
  execFileSync('npm', ['ci', '--prefer-offline', '--no-audit'], { cwd: folder, stdio: 'inherit' });
}
