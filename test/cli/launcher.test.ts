import { cpSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ECHO, ROOT, sandbox } from './sandbox.ts';

test('through npm, a relative path means the folder that the user is in', async () => {
  const box = sandbox();
  box.write({ 'here.yml': ECHO });
  const command = ['npm', '--prefix', ROOT, '--no-update-notifier', 'run', '-s', 'waggle', '--'];
  expect(await box.waggle(['check', 'here.yml'], { command })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('1 file checked'),
  });
});

test('a checkout never runs a bundle that is older than its source', async () => {
  const box = sandbox();
  const isSource = (name) => !/^(\.|(test|docs|dist|cdk\.out|node_modules)$)/.test(name);
  for (const path of readdirSync(ROOT).filter(isSource))
    cpSync(join(ROOT, path), join(box.repo, path), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(box.repo, 'node_modules'));
  const help = async () =>
    (await box.waggle(['--help'], { command: [process.execPath, 'bin/waggle.js'] })).stdout;

  expect(await help()).toContain('Hosting:');
  box.write({
    'cli/program.ts': readFileSync(join(ROOT, 'cli/program.ts'), 'utf8').replace('Hosting:', 'Edited:'),
  });
  expect(await help()).toContain('Edited:');
});

test('a script can run on the source, parser included', async () => {
  const box = sandbox();
  box.write({
    'script.mts': `import { parseWorkflow } from '${join(ROOT, 'workflow/parse/parse.ts')}';
      const name: string | undefined = parseWorkflow('ci.yml', ${JSON.stringify(ECHO)}).name;
      console.log(name);`,
  });
  const command = [process.execPath, '--import', join(ROOT, 'scripts/from-source.ts')];
  expect(await box.waggle(['script.mts'], { command })).toEqual({ code: 0, stdout: 'CI\n', stderr: '' });
});
