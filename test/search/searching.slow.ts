/** What a search answers, through the git service. */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { putGrant } from '../../protocol/admin/people.ts';
import { removeRepository } from '../../protocol/git/repository-routes.ts';
import { INDEX_LIMITS } from '../../protocol/search/index-status.ts';
import { sandbox } from '../cli/sandbox.ts';
import { person } from '../people/fixtures.ts';
import { until } from '../support/until.ts';
import { type SearchHost, startSearchHost } from './fixtures.ts';

let host: SearchHost;

beforeAll(async () => {
  host = await startSearchHost();
  return host.stop;
});

const many = (count: number, file: (n: number) => [string, string]) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => file(n)));

test('a match names its repository, commit, path and line, and follows pushes, a rename and a removal', async () => {
  const team = await host.addTeam();
  await team.addRepository('empty');
  expect(await team.search('parse_pin(')).toEqual({ matches: [], complete: true, repositories: 1 });

  const app = await team.addRepository('app', { 'a.txt': 'one\nparse_pin(1)\n', 'b.txt': 'parse_pin(2)' });
  await team.caughtUp();
  expect(await team.search('PARSE_PIN(1')).toMatchObject({
    matches: [{ repository: app.full_name, commit: app.sha, path: 'a.txt', line: 2, text: 'parse_pin(1)' }],
    complete: true,
  });

  await app.git('rm', 'a.txt');
  const commit = await app.push();
  await team.caughtUp();
  await team.change('app', { name: 'shop' });
  expect((await team.search('parse_pin(')).matches).toMatchObject([
    { repository: `${team.name}/shop`, commit, path: 'b.txt' },
  ]);

  await team.client.call(removeRepository, { owner: team.name, repo: 'shop' });
  expect(await team.search('parse_pin(')).toEqual({ matches: [], complete: true, repositories: 1 });
});

test('a mistake in a query is pointed at', async () => {
  const response = await host.as(host.tenant).request('search?q=a+OR');
  expect([response.status, await response.json()]).toEqual([
    422,
    { message: expect.any(String), range: [2, 4] },
  ]);
});

test('text is found however it was saved, and binary files, large files and links are left out', async () => {
  const team = await host.addTeam();
  const utf16 = Buffer.from('\ufeffneedle größe\r\n', 'utf16le');
  const app = await team.addRepository('app');
  symlinkSync('needle', join(app.dir, 'link'));
  await app.push({
    bom: '\ufeffneedle größe\n',
    crlf: 'needle größe\r\nnext\r\n',
    utf16le: utf16,
    utf16be: Buffer.from(utf16).swap16(),
    latin1: Buffer.from('needle größe\n', 'latin1'),
    'ünï "cöde"\n.txt': 'needle größe',
    largest: 'needle größe\n'.padEnd(INDEX_LIMITS.fileBytes - 2, '\n'),
    large: 'needle größe\n'.padEnd(INDEX_LIMITS.fileBytes - 1, '\n'),
    binary: 'needle größe\n\0',
    empty: '',
  });
  await team.caughtUp();
  const paths = async (q: string) => (await team.search(q)).matches.map(({ path }) => path);
  const whole = ['bom', 'crlf', 'largest', 'utf16be', 'utf16le', 'ünï "cöde"\n.txt'];
  expect(await paths('/^needle GRÖßE$/')).toEqual(whole);
  expect(await paths('needle')).toEqual([...whole, 'latin1'].sort());
});

test('a limit keeps the definition, then uses, and tests and vendored files last', async () => {
  const team = await host.addTeam();
  const app = await team.addRepository('app', {
    ...many(150, (n) => [`a/vendor/${n}.txt`, `parse_pin(${n})`]),
    ...many(150, (n) => [`b/test/${n}.txt`, `parse_pin(${n}) `]),
    ...many(150, (n) => [`c/${n}.txt`, `parse_pin(${n})  `]),
    'z/pins.txt': 'parse_pin(0)\nparse_pin(1)\ndef parse_pin(text): pass\n',
  });
  await team.caughtUp();
  expect(await team.find('symbol:parse_pin')).toEqual([]);
  // The same blob, which now has a language.
  await app.git('mv', 'z/pins.txt', 'z/pins.py');
  await app.push();
  await team.caughtUp();

  for (const q of ['parse_pin(', '/parse_p[a-z]+/', 'symbol:parse_pin'])
    expect(await team.find(q, { limit: 1 }), q).toEqual(['app/z/pins.py:3']);
  const folders = async (limit: number) => {
    const { matches, complete, cutBy } = await team.search('parse_pin', { limit });
    return [matches.map(({ path }) => path[0]).join(''), complete, cutBy];
  };
  const all = `zzz${'c'.repeat(150)}${'b'.repeat(150)}${'a'.repeat(150)}`;
  for (const limit of [3, 100, 200, 452])
    expect(await folders(limit)).toEqual([all.slice(0, limit), false, 'limit']);
  expect(await folders(453)).toEqual([all, true, undefined]);
});

test('it covers the default branch and those that a repository names', async () => {
  const team = await host.addTeam();
  const app = await team.addRepository('app', { a: 'needle on main' });
  await app.git('switch', '-c', 'next');
  const commit = await app.push({ a: '\nneedle on next' });
  await team.caughtUp();
  expect(await team.search('needle branch:next')).toMatchObject({ matches: [], repositories: 0 });

  expect(await team.change('app', { searchBranches: ['next', 'later'] })).toMatchObject({
    search_branches: ['next', 'later'],
  });
  expect((await team.caughtUp()).repositories[0].branches).toEqual([
    { branch: 'main', commit: app.sha, indexed: app.sha, files: 1 },
    { branch: 'next', commit, indexed: commit, files: 1 },
    { branch: 'later', files: 0 },
  ]);
  expect([await team.find('needle'), await team.find('needle branch:next')]).toEqual([
    ['app/a:1'],
    ['app/a:2'],
  ]);
  expect(await team.search('needle branch:later')).toMatchObject({ matches: [], complete: true });

  await app.git('push', 'origin', ':next', 'next:trunk');
  await team.change('app', { defaultBranch: 'trunk' });
  await team.caughtUp();
  expect([await team.find('needle'), await team.find('needle branch:next')]).toEqual([['app/a:2'], []]);
});

test('the command line names branches, shows the status and begins a rebuild', async () => {
  const team = await host.addTeam();
  const { sha, full_name } = await team.addRepository('app', { a: 'needle' });
  const env = { WAGGLE_URL: host.stack.url, WAGGLE_TOKEN: team.token };
  const box = sandbox();
  const waggle = async (...args: string[]) => (await box.waggle(args, { env })).stdout;
  expect(await waggle('repo', 'edit', full_name, '--search-branches', 'next')).toContain('also covers next');
  expect(JSON.parse(await waggle('search-index', 'rebuild', '--json'))).toEqual({ started: true });
  await team.caughtUp();
  expect((await waggle('search-index', 'status')).replace(/ +/g, ' ').split('\n')).toEqual([
    expect.stringMatching(/^The index is up to date: 1 file in [\d.]+ KiB, on the \w+ engine$/),
    'REPOSITORY BRANCH COMMIT FILES STATE LAG',
    `${full_name} main ${sha.slice(0, 12)} 1 current -`,
    `${full_name} next - 0 not pushed yet -`,
    '',
  ]);
});

test('nothing in a reply or in the status tells of a repository that the caller may not read', async () => {
  const [team, other] = [await host.addTeam(), await host.addTeam()];
  const open = await team.addRepository('open', { a: 'needle' });
  const ada = host.as(await person(team, 'ada', { [open.full_name]: 'read' }));
  await team.caughtUp();
  const seen = async () => [
    await ada.search('needle', { limit: 1 }),
    await ada.search('repo:secret'),
    await ada.status(),
  ];
  const before = await seen();
  expect(before[0]).toMatchObject({ matches: [{ path: 'a' }], complete: true, repositories: 1 });

  await team.addRepository('secret', { copy: 'needle', ...many(30, (n) => [`${n}`, `needle ${n}`]) });
  expect(await seen()).toEqual(before);
  await team.caughtUp();
  expect(await seen()).toEqual(before);
  expect(await other.search('needle')).toEqual({ matches: [], complete: true, repositories: 0 });
  expect((await ada.request('search-index/rebuild', 'POST')).status).toBe(403);
  expect((await fetch(`${host.stack.git.url}/api/v3/waggle/search?q=needle`)).status).toBe(401);

  await team.client.call(putGrant, { login: 'ada', repository: open.full_name, role: 'none' });
  await until(
    () => ada.search('needle'),
    ({ matches, repositories }) => matches.length === 0 && repositories === 0,
  );
});
