import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../cli/sandbox.ts';
import { writeFiles } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';

test('each import rule refuses what breaks it, and nothing else', () => {
  const folder = scratch();
  const thing = 'export type Thing = 1; export const thing = 1;';
  writeFiles(folder, {
    'cells/ci/jobs/low.ts': thing,
    'cells/ci/dispatch/high.ts': thing,
    'local/stack.ts': thing,
    'node_modules/@aws-sdk/client-sqs/index.js': '',
    'cells/ci/dispatch/fine.ts': "import '../jobs/low.ts';",
    'cli/fine.ts': "import type { Thing } from '../local/stack.ts'; await import('../local/stack.ts');",
    'cells/ci/jobs/upward.ts': "import type { Thing } from '../dispatch/high.ts';",
    'cells/platform/upward.ts': "import '../ci/jobs/low.ts';",
    'runner/foreign.ts': "import '../cells/ci/jobs/low.ts';",
    'runner/aws.ts': "import '@aws-sdk/client-sqs';",
    'cli/eager.ts': "import { thing } from '../local/stack.ts';",
    'canary/a.ts': "import './b.ts';",
    'canary/b.ts': "import './a.ts';",
  });
  const options = ['--config', join(ROOT, '.dependency-cruiser.js'), '--output-type', 'json'];
  const command = [join(ROOT, 'node_modules/.bin/depcruise'), ...options, 'canary', 'cells', 'cli', 'runner'];
  const { stdout } = spawnSync(process.execPath, command, { cwd: folder, encoding: 'utf8' });
  expect(
    JSON.parse(stdout)
      .summary.violations.map(({ rule, from }) => `${rule.name} ${from}`)
      .sort(),
  ).toEqual([
    'no-aws-sdk runner/aws.ts',
    'no-file-cycle canary/a.ts',
    'no-folder-cycle cells/ci/dispatch',
    'no-folder-cycle cells/ci/jobs',
    'no-foreign-folder runner/foreign.ts',
    'no-higher-layer cells/ci/jobs/upward.ts',
    'no-higher-layer cells/platform/upward.ts',
    'only-on-demand cli/eager.ts',
  ]);
});
