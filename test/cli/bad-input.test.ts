import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CI, ECHO, sandbox, workflow } from './sandbox.ts';

const STEP = 'runs-on: ubuntu-latest, steps: [run: echo]';
const MATRIX = workflow(`  test: { strategy: { matrix: { node: [22, 24] } }, ${STEP} }`);
const BOMB = `on: push\nenv:\n  a0: &a0 [x, x, x, x, x, x, x, x, x]\n${Array.from({ length: 12 }, (_, n) => `  a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]\n`).join('')}`;

test.for<[string, string | Uint8Array, string[], RegExp]>([
  ['broken YAML', 'on: push\njobs:\n  a: [\n', [], /^\.github\/workflows\/ci\.yml:\d+:\d+: /],
  [
    'a needs cycle',
    workflow(`  a: { needs: b, ${STEP} }\n  b: { needs: a, ${STEP} }`),
    [],
    /ci\.yml:\d+:\d+: .*cycle/,
  ],
  ['an alias bomb', BOMB, [], /ci\.yml:\d+:\d+: .*alias/],
  ['an oversized file', `${ECHO}#${'x'.repeat(5_000_000)}`, [], /ci\.yml is larger than the limit/],
  ['UTF-16', Buffer.from(`\ufeff${ECHO}`, 'utf16le'), [], /ci\.yml is not UTF-8/],
  ['two labels in one', ECHO, ['--label', 'a,b'], /no space or comma/],
  ['an unknown event', ECHO, ['--event', 'pull-request'], /Did you mean "pull_request"/],
  ['a missing file', ECHO, ['-W', 'nope.yml'], /cannot read nope\.yml: no such file/],
  ['a file outside the repository', ECHO, ['-W', '../ci.yml'], /outside the repository/],
  ['not a git repository', ECHO, ['-C', '../home'], /home is not a git repository/],
  ['an unknown job', ECHO, ['--job', 'helo'], /Did you mean "hello"/],
  ['an unknown matrix value', MATRIX, ['--matrix', 'node=20'], /node=20\. There are: 22, 24/],
  ['an input for a push', ECHO, ['--input', 'a=b'], /--input needs --event workflow_dispatch/],
  ['a payload that is not JSON', ECHO, ['--payload', CI], /ci\.yml is not JSON/],
  ["a secret's name", ECHO, ['--secret', 'MY-KEY=x'], /--secret MY-KEY: a name is letters/],
  [
    'a missing reusable workflow',
    workflow('  a: { uses: ./.github/workflows/b.yml }'),
    [],
    /ci\.yml:4:3: job "a" calls/,
  ],
  ['an unknown option', ECHO, ['--jobs', 'a'], /Did you mean .*--job/],
  ['a server without a token', ECHO, ['--url', 'http://127.0.0.1:1'], /needs a token/],
  ['a token over plain HTTP', ECHO, ['--url', 'http://waggle.invalid'], /unencrypted/],
])('%s is refused with its cause, and leaves nothing behind', async ([, file, args, message]) => {
  const box = sandbox();
  box.write({ [CI]: file });
  expect(await box.waggle(['run', '--json', ...args])).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
  expect(readdirSync(box.tmp)).toEqual([]);
});
