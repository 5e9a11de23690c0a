import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { ForgeRefused, ForgeUnavailable, NotYetVisible, RateLimited } from '../../forge/errors.ts';
import { addressesOf } from '../../forge/github/addresses.ts';
import { administrationOf } from '../../forge/github/administration.ts';
import { gitHub } from '../../forge/github/github.ts';
import { convertManifest } from '../../forge/github/manifest.ts';
import { type GitHub, startGitHub } from '../github/stand-in/github.ts';
import { operationOf } from '../github/stand-in/openapi.ts';

let github: GitHub;
let [acme, other, first, skew] = [0, 0, '', 0];
const now = () => Date.now() + skew;
const asApp = (options = {}) => administrationOf({ ...github.credentials, now, ...options });
const connect = (options = {}) => gitHub({ ...github.credentials, now, ...options });
const shop = (forge = connect()) => forge.forge(acme).reader('acme/shop');
const calls = (route: RegExp) => github.requests.filter((request) => route.test(request.route)).length;
const many = (folder: string, count: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`${folder}/${n}`, folder]));

beforeAll(async () => {
  github = await startGitHub();
  github.now = now;
  [acme, other] = [github.install('acme'), github.install('other')];
  await github.createRepository('acme/shop', { collaborators: { writer: 'write' } });
  await github.createRepository('other/site');
  first = await github.push('acme/shop', {
    files: {
      '.github/workflows/ci.yml': 'name: Grüße',
      '.github/workflows/huge.yaml': '#'.repeat(2 ** 20 + 1),
      '.github/workflows/notes.md': 'no workflow',
      '.github/workflows/old/ci.yml': 'in a folder',
      'README.md': 'a file that is going to be renamed',
    },
  });
});
afterEach(() => {
  github.faults.clear();
  github.requests.length = 0;
});
afterAll(() => github.close());

test.each([
  ['https://github.com', 'https://api.github.com', 'https://api.github.com/graphql'],
  ['https://acme.ghe.com/', 'https://api.acme.ghe.com', 'https://api.acme.ghe.com/graphql'],
  ['https://git.example.com', 'https://git.example.com/api/v3', 'https://git.example.com/api/graphql'],
])('the API of %s is at %s', (server, api, graphql) => {
  expect(addressesOf(server)).toEqual({ server: server.replace(/\/$/, ''), api, graphql });
});

test('the stand-in notices what the description does not allow', () => {
  const create = operationOf('POST /repos/{owner}/{repo}/check-runs');
  const problems = create.requestProblems(new URLSearchParams('x=1'), {
    name: 'a',
    status: 'done',
    sha: 'b',
  });
  expect(problems.join('\n')).toMatch(/\?x is not.*'head_sha'.*\/status must be.*\/sha is not/s);
  expect(create.reply(201, { id: 'one' }).problems).toEqual(['/id must be integer']);
});

describe('reading a repository', () => {
  test('workflows are read at a commit, and an unchanged one only once', async () => {
    const repository = shop();
    const expected = {
      files: { '.github/workflows/ci.yml': 'name: Grüße' },
      tooLarge: ['.github/workflows/huge.yaml'],
    };
    expect(await repository.workflowFiles(first)).toEqual(expected);
    expect(await repository.workflowFiles(first)).toEqual(expected);
    expect([calls(/blobs/), calls(/access_tokens/)]).toEqual([1, 1]);
    expect(await repository.file('.github/workflows/old/ci.yml', 'main')).toBe('in a folder');
    await expect(repository.file('.github/workflows/huge.yaml', 'main')).rejects.toThrow('is the limit');
  });

  test('what does not exist, or belongs to another installation, is no error', async () => {
    const repository = shop();
    expect(await repository.describe()).toMatchObject({ name: 'acme/shop', defaultBranch: 'main' });
    expect(await repository.commitOf(first)).toEqual({
      sha: first,
      message: 'A change',
      parents: [],
    });
    expect(await repository.commitOf('f'.repeat(40))).toBeUndefined();
    const heads = ['main', 'none', 'main~0'].map((name) => repository.headOf(`refs/heads/${name}`));
    expect(await Promise.all(heads)).toEqual([first, undefined, undefined]);
    expect(await repository.file('none', first)).toBeUndefined();
    expect(await connect().forge(other).reader('acme/shop').describe()).toBeUndefined();
    expect([await repository.permissionOf('writer'), await repository.permissionOf('x')]).toEqual([
      'write',
      'none',
    ]);
  });

  test('a commit or a pull request that does not show is not taken for an empty one', async () => {
    const [repository, unknown] = [shop(), 'f'.repeat(40)];
    const check = { name: 'a', status: 'queued', title: 'a', summary: 'a', annotations: [], actions: [] };
    const asked = [
      () => repository.workflowFiles(unknown),
      () => repository.file('README.md', unknown),
      () => repository.changedFiles(first, '..', unknown),
      () => repository.pullRequest(99),
      () => repository.pullRequestFiles(99),
      () => connect().forge(acme).checks('acme/shop').createCheck(unknown, check),
    ];
    for (const ask of asked) await expect(ask()).rejects.toThrow(NotYetVisible);
  });

  test('a diff has both names of a rename, all of over 300 files, and what a forced push undid', async () => {
    const renamed = { 'README.md': null, README: 'a file that is going to be renamed' };
    const small = await github.push('acme/shop', { branch: 'work', files: renamed });
    const large = await github.push('acme/shop', { branch: 'work', from: first, files: many('src', 320) });
    const repository = shop();
    expect(await repository.changedFiles(first, '..', small)).toEqual(['README', 'README.md']);
    expect(await repository.changedFiles(small, '...', large)).toHaveLength(320);
    expect(await repository.changedFiles(large, '..', small)).toHaveLength(322);
    expect(await repository.changedFiles('f'.repeat(40), '..', small)).toBeUndefined();
  });

  test("a fork's pull request has all its files, and never the merge commit of an earlier head", async () => {
    await github.createRepository('visitor/shop', { parent: 'acme/shop' });
    await github.push('visitor/shop', { branch: 'fix', files: many('docs', 130) });
    const pull = await github.openPullRequest('acme/shop', { from: 'visitor/shop', branch: 'fix' });
    const [repository, earlier] = [shop(), pull.mergeCommit];
    expect(await repository.pullRequestFiles(1)).toHaveLength(130);

    const head = await github.push('visitor/shop', { branch: 'fix', message: 'More' });
    expect(await repository.pullRequest(1)).toMatchObject({
      head,
      merge: { state: 'ready', sha: pull.mergeCommit },
    });
    pull.mergeCommit = earlier;
    expect((await repository.pullRequest(1)).merge).toEqual({ state: 'pending' });
    pull.mergeable = false;
    expect((await repository.pullRequest(1)).merge).toEqual({ state: 'conflict' });
  });
});

describe('the App', () => {
  test('a manifest code gives working credentials, once', async () => {
    github.manifestCodes.add('code');
    const host = { serverUrl: github.url, now };
    const forge = administrationOf({ ...host, ...(await convertManifest(host, 'code')) });
    expect((await forge.installations()).map(({ account }) => account)).toEqual(['acme', 'other']);
    expect((await connect().forge(other).repositories()).map(({ name }) => name)).toEqual(['other/site']);
    expect(await forge.app()).toMatchObject({ slug: 'waggle-test' });
    expect([await forge.installationOf('acme/shop'), await forge.installationOf('acme/x')]).toEqual([
      acme,
      undefined,
    ]);
    await expect(convertManifest(host, 'code')).rejects.toThrow(ForgeRefused);
  });

  test('deliveries are paged, and keep ids that no number can hold', async () => {
    for (let n = 0; n < 120; n++) await github.deliver('ping', { n });
    const forge = asApp();
    const newest = await forge.deliveries();
    const oldest = await forge.deliveries(newest.next);
    const listed = [...newest.deliveries, ...oldest.deliveries];
    expect(oldest.next).toBeUndefined();
    expect(listed.map(({ id }) => id)).toEqual(github.deliveries.map(({ id }) => String(id)).reverse());
    expect(await forge.payloadOf(listed[1].id)).toBe('{"n":118}');
    expect(await forge.deliveries('outdated')).toBeUndefined();
  });

  test('a token is shared, and replaced when it is old or revoked', async () => {
    const repository = shop();
    await Promise.all([repository.describe(), repository.describe()]);
    expect(calls(/access_tokens/)).toBe(1);
    skew += 59 * 60_000;
    await repository.describe();
    for (const token of github.tokens.values()) token.revoked = true;
    expect(await repository.describe()).toBeDefined();
    expect(calls(/access_tokens/)).toBe(3);
  });

  test("a job's token has no more than was asked, or than the installation has", async () => {
    const [forge, { id }] = [connect(), github.repository('acme/shop')];
    const { token } = await forge.forge(acme).tokens(id).issue({});
    expect(github.tokens.get(token)).toMatchObject({ repositoryIds: [id] });
    expect(github.tokens.get(token).permissions).toEqual({ metadata: 'read' });
    const wide = await forge
      .forge(acme)
      .tokens(id)
      .issue({ issues: 'read', pages: 'write', merge_queues: 'write' });
    expect(wide.permissions).toEqual({ issues: 'read', merge_queues: 'read', metadata: 'read' });
    await expect(forge.forge(other).tokens(id).issue({})).rejects.toThrow(ForgeRefused);

    await forge.revokeToken(token);
    await forge.revokeToken(token);
    expect(github.tokens.get(token).revoked).toBe(true);
  });
});

describe('failures', () => {
  test.each([
    ['primary-limit', 900, 900],
    ['secondary-limit', 30, 30],
    ['secondary-limit', undefined, 60],
    ['primary-limit', 1e7, 3600],
    ['secondary-limit', 1e15, 3600],
  ])('after a %s of %s s, that installation alone makes no call for %s s', async (kind, seconds, wait) => {
    const time = Math.floor(now() / 1000) * 1000;
    const forge = connect({ now: () => github.now() });
    github.now = () => time;
    github.fault({ kind, seconds, route: /repos/, times: 1 });
    for (let n = 0; n < 2; n++)
      await expect(shop(forge).describe()).rejects.toMatchObject({ retryAt: time + wait * 1000 });
    expect(calls(/repos/)).toBe(1);
    expect(await forge.forge(other).reader('other/site').describe()).toBeDefined();
    github.now = () => time + wait * 1000;
    expect(await shop(forge).describe()).toBeDefined();
    github.now = now;
  });

  test('each secondary limit in a row doubles the wait, up to an hour, until a call succeeds', async () => {
    const repository = shop();
    const minutesOfQuiet = async () => {
      const lift = github.fault({ kind: 'secondary-limit', route: /repos/ });
      await Promise.allSettled([repository.describe(), repository.describe()]);
      const { retryAt } = await repository.describe().catch((error) => error);
      lift();
      const waitMs = retryAt - now();
      skew += waitMs;
      return Math.ceil(waitMs / 60_000);
    };
    const waits = [];
    while (waits.length < 8) waits.push(await minutesOfQuiet());
    await repository.describe();
    expect([...waits, await minutesOfQuiet()]).toEqual([1, 2, 4, 8, 16, 32, 60, 60, 1]);
  });

  test("a limit on one installation's tokens is not another's", async () => {
    const forge = connect();
    github.fault({ kind: 'primary-limit', installation: acme });
    await expect(shop(forge).describe()).rejects.toThrow(RateLimited);
    expect(await forge.forge(other).reader('other/site').describe()).toBeDefined();
  });

  test.each(['down', 'lost-reply', 'hang'])('%s is worth another try', async (kind) => {
    github.fault({ kind });
    const forge = asApp(kind === 'hang' ? { timeoutMs: 50 } : {});
    await expect(forge.installations()).rejects.toThrow(ForgeUnavailable);
  });

  test("another App's id is refused for good", async () => {
    await expect(asApp({ appId: 1 }).installations()).rejects.toMatchObject({
      name: 'ForgeRefused',
      status: 401,
    });
  });
});
