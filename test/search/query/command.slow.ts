/** The built `waggle search`, against a cell that real pushes have filled. */
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT, sandbox } from '../../cli/sandbox.ts';
import { type SearchHost, startSearchHost } from '../fixtures.ts';

let host: SearchHost;
beforeAll(async () => {
  host = await startSearchHost();
});
afterAll(() => host.stop());

test('waggle search prints as ripgrep does, and exits as grep does', async () => {
  const team = await host.addTeam();
  const { sha } = await team.addRepository('shop', {
    'app.py': 'import pins\npins.Parse_Pin("\u001b[2J\u009b")\n',
    'pins.py': '# Pins.\ndef parse_pin(text) -> int:\n    return 1\n',
  });
  await team.caughtUp();
  const shop = `${team.name}/shop`;
  const { waggle } = sandbox();
  const env = { WAGGLE_URL: host.stack.url, WAGGLE_TOKEN: team.token };
  const search = (...args: string[]) => waggle(['search', ...args], { env });

  const json = await search('parse_pin(', '--json');
  const place = { repository: shop, commit: sha, line: 2 };
  expect(json.stdout).not.toContain('\u009b');
  expect(JSON.parse(json.stdout)).toEqual({
    matches: [
      { ...place, path: 'pins.py', text: 'def parse_pin(text) -> int:' },
      { ...place, path: 'app.py', text: 'pins.Parse_Pin("\u001b[2J\u009b")' },
    ],
    complete: true,
  });

  expect(await search('-s', 'Parse_Pin', '-symbol:x', '-C1')).toEqual({
    code: 0,
    stdout: `${shop}/app.py-1-import pins\n${shop}/app.py:2:pins.Parse_Pin("‹U+001B›[2J‹U+009B›")\n`,
    stderr: '',
  });
  expect(await search('->', 'OR', 'return', '--limit', '1')).toEqual({
    code: 0,
    stdout: `${shop}/pins.py:2:def parse_pin(text) -> int:\n`,
    stderr: expect.stringMatching(/incomplete.*Raise --limit/),
  });
  expect(await search('--', '--force')).toEqual({ code: 1, stdout: '', stderr: '' });
  expect(await search('pin (a OR b')).toEqual({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(/^waggle: column 5 .*never closed.*\n {2}pin \(a OR b\n {6}\^\n$/),
  });
  expect(await search('pin', '--limt', '5')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--limit'),
  });
  expect(await search('pin', '--url', 'http://127.0.0.1:1')).toMatchObject({ code: 2 });

  // `script` gives it a terminal.
  const line = `'${process.execPath}' '${join(ROOT, 'bin/waggle.js')}' search symbol:parse_pin`;
  const terminal = await waggle(['-qec', line, '/dev/null'], {
    command: ['script'],
    env: { ...env, TERM: 'xterm' },
  });
  expect(terminal.stdout.replaceAll('\u001b', '').split('\r\n')).toEqual([
    `[35m${shop}/pins.py[39m [2m${sha.slice(0, 7)}[22m`,
    '[32m2[39m:def [1m[31mparse_pin[39m[22m(text) -> int:',
    '',
  ]);
});
