import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import * as artifacts from '../../protocol/ci/artifacts.ts';
import * as cache from '../../protocol/ci/cache.ts';
import { getIdToken } from '../../protocol/ci/oidc.ts';
import { heartbeat } from '../../protocol/ci/runner.ts';
import { rerun } from '../../protocol/ci/runs.ts';
import { ARCHIVE_BYTES, PART_BYTES, signParts } from '../../protocol/ci/uploads.ts';
import { finish, team, workflow } from '../cells/fixtures.ts';
import { cellOf } from '../limits/fixtures.ts';
import { startTestStack, type TestStack, tenantOf, until } from '../support/stack.ts';
import { contentAt, jobOf, manifestsOf, objectsOf, putParts, VERSION, withToken } from './fixtures.ts';

const repository = 'acme/app';
const refused = (call, code) => expect(call).rejects.toMatchObject({ code });
const pullRequest = (number, from = repository) => ({
  event: 'pull_request',
  ref: `refs/pull/${number}/merge`,
  payload: { action: 'opened', pull_request: { base: { ref: 'base' }, head: { repo: { full_name: from } } } },
});
const keysOf = async ({ client }) =>
  (await client.call(cache.listCache, { repository })).entries.map(({ key }) => key).sort();

let stack: TestStack;
beforeAll(async () => {
  stack = await startTestStack({ settings: { leaseMs: 600_000, downloadGraceMs: 1, cacheMs: 1 } });
});
afterAll(() => stack.stop());

describe.concurrent('the cache', () => {
  test('a look-up goes by scope, then by key, and takes the newest of a prefix', async () => {
    const tenant = await team(stack);
    const main = await jobOf(tenant);
    const base = await jobOf(tenant, { ref: 'refs/heads/base' });
    const pull = await jobOf(tenant, pullRequest(1));
    for (const key of ['npm', 'npm-b', 'npm-a']) await main.save(key);
    expect(await pull.restore('npm', 'npm-')).toBe('npm');
    expect(await pull.restore('none', 'npm-')).toBe('npm-a');
    expect(await pull.restore('none', 'npm-b', 'npm-')).toBe('npm-b');
    await base.save('npm-base');
    expect(await pull.restore('npm-a', 'npm-')).toBe('npm-base');
    await pull.save('npm-own');
    expect(await pull.restore('npm-base', 'npm-')).toBe('npm-own');
    expect(await pull.client.call(cache.lookUpCache, { keys: ['npm'], version: 'other' })).toEqual({});

    expect(await tenant.client.call(cache.getCacheUsage, { repository: 'ACME/app' })).toMatchObject({
      entries: 5,
      bytes: 28,
      hits: 5,
      misses: 1,
      hitRate: 5 / 6,
      bytesSaved: 28,
    });
  });

  test('what a pull request, a tag, another branch or an untrusted run saves never reaches the default branch', async () => {
    const tenant = await team(stack, {}, { reuse: false });
    const writer = tenantOf(
      stack.url,
      tenant.name,
      await stack.token({ role: 'write', tenant: tenant.name }),
    );
    const main = await jobOf(tenant);
    const outsiders = [
      await jobOf(tenant, pullRequest(1, 'eve/app')),
      await jobOf(tenant, { ...pullRequest(2), ref: 'refs/heads/main' }),
      await jobOf(tenant, { ref: 'refs/tags/v1' }),
      await jobOf(tenant, { ref: 'refs/heads/topic', payload: { repository: { default_branch: 'topic' } } }),
      await jobOf({ ...writer, pool: tenant.pool }),
    ];
    for (const [n, job] of outsiders.entries()) {
      expect(await job.restore('key')).toBeUndefined();
      await job.save('key', `poison ${n}`);
      expect(await job.restore('key')).toBe(`poison ${n}`);
    }
    expect(await main.restore('key')).toBeUndefined();
  });

  test("pull_request_target, issue_comment and workflow_run only read, and only the default branch's", async () => {
    const tenant = await team(stack);
    await (await jobOf(tenant)).save('shared');
    await (await jobOf(tenant, { ref: 'refs/heads/base' })).save('of-base');
    for (const event of ['pull_request_target', 'issue_comment', 'workflow_run']) {
      const action = { pull_request_target: 'opened', issue_comment: 'created', workflow_run: 'completed' }[
        event
      ];
      const payload = { ...pullRequest(1).payload, action, workflow_run: { name: 'CI' } };
      const job = await jobOf(tenant, { event, ref: 'refs/heads/base', payload });
      expect([await job.restore('shared'), await job.restore('of-base')]).toEqual(['shared', undefined]);
      await refused(job.save('new'), 'forbidden');
      // Nor by way of an upload that it may begin.
      await refused(job.client.call(cache.commitCacheSave, await job.stageArtifact(event, 'x')), 'not-found');
    }
  });

  test('a tag build restores nothing shared until its repository opts in', async () => {
    const tenant = await team(stack);
    await (await jobOf(tenant)).save('shared');
    const tag = await jobOf(tenant, { ref: 'refs/tags/v1' });
    expect(await tag.restore('shared')).toBeUndefined();
    await tenant.client.call(cache.setCachePolicy, { repository, releases: true });
    expect(await tag.restore('shared')).toBe('shared');
  });

  test("a job's token names no scope, repository or hash, uses no other's upload, and manages nothing", async () => {
    const [tenant, stranger] = [await team(stack), await team(stack)];
    const main = await jobOf(tenant);
    await main.save('key');
    const staged = await main.stage('next', 'x');
    const pull = await jobOf(tenant, pullRequest(1));
    const save = { key: 'k', version: VERSION, bytes: 1 };
    for (const claim of [{ scope: 'refs/heads/main' }, { repository }, { sha256: 'a'.repeat(64) }]) {
      await refused(pull.client.call(cache.beginCacheSave, { ...save, ...claim }), 'invalid');
      await refused(
        pull.client.call(cache.lookUpCache, { keys: ['k'], version: VERSION, ...claim }),
        'invalid',
      );
    }
    await refused(pull.client.call(cache.removeCache, { repository, key: null }), 'forbidden');
    await refused(pull.client.call(cache.setCachePolicy, { repository, releases: true }), 'forbidden');
    await refused(pull.client.call(cache.listCache, { repository }), 'forbidden');

    const elsewhere = [await jobOf(tenant, { repository: 'acme/other' }), await jobOf(stranger)];
    for (const job of elsewhere) expect(await job.restore('key')).toBeUndefined();
    for (const job of [pull, ...elsewhere]) {
      await refused(job.client.call(cache.commitCacheSave, staged), 'not-found');
      await refused(job.client.call(signParts, { upload: staged.upload, from: 0 }), 'not-found');
    }
    expect(await keysOf(stranger)).toEqual([]);
  });

  test('github.token has its "actions" permission, and can neither save nor get an ID token', async () => {
    const tenant = await team(stack, {}, { reuse: false });
    const permissions = { actions: 'read', 'id-token': 'write' };
    const run = await tenant.start(workflow({ a: { permissions } }));
    const { actionsToken } = await tenant.pool.claim();
    expect(await tenant.client.withToken(actionsToken).call(artifacts.listArtifacts, { run })).toEqual({
      artifacts: [],
    });
    for (const token of [actionsToken, actionsToken.replace('_actions_', '_job_')]) {
      const client = tenant.client.withToken(token);
      await refused(client.call(getIdToken, {}), 'unauthenticated');
      await refused(
        client.call(cache.beginCacheSave, { key: 'k', version: VERSION, bytes: 1 }),
        'unauthenticated',
      );
    }

    const secrets = { GITHUB_TOKEN: 'of-github' };
    expect((await jobOf(tenant, { secrets })).secrets).toEqual(secrets);
    expect((await jobOf(tenant, { ...pullRequest(1, 'eve/app'), secrets })).secrets).toEqual({});
  });

  test('20 racing saves leave one entry, which never changes, and one object', async () => {
    const tenant = await team(stack);
    await tenant.start(workflow({ a: {}, b: {} }));
    const jobs = [withToken(await tenant.pool.claim()), withToken(await tenant.pool.claim())];
    const staged = await Promise.all(
      Array.from({ length: 20 }, (_, n) => jobs[n % 2].stage('key', `save ${n}`)),
    );
    const commit = (n) => jobs[n % 2].client.call(cache.commitCacheSave, staged[n]);
    const results = await Promise.allSettled(staged.map((_, n) => commit(n)));

    const winner = results.findIndex(({ status }) => status === 'fulfilled');
    expect(results.map((result) => result.reason?.code).filter(Boolean)).toEqual(Array(19).fill('conflict'));
    expect(await commit(winner)).toEqual(results[winner].value);
    await refused(jobs[0].save('key'), 'conflict');
    await until(async () => (await objectsOf(stack, tenant.name)).length === 1);
    expect(await jobs[0].restore('key')).toBe(`save ${winner}`);
    expect(await keysOf(tenant)).toEqual(['key']);
  });

  test('two repositories store equal content once, are each served their own upload, and outlive each other', async () => {
    const tenant = await team(stack);
    const [first, second] = [await jobOf(tenant, { repository: 'acme/other' }), await jobOf(tenant)];
    for (const job of [first, second]) {
      const { id } = await job.save('key', 'the same');
      await until(async () => (await manifestsOf(stack, tenant.name)).every(({ owing }) => !owing));
      expect((await job.lookUp('key')).url).toContain(id);
    }
    await until(async () => (await objectsOf(stack, tenant.name)).length === 1);

    expect(await tenant.client.call(cache.removeCache, { repository, key: 'key' })).toEqual({
      removed: 1,
      left: 0,
    });
    await until(async () => (await manifestsOf(stack, tenant.name)).length === 1);
    expect([await first.restore('key'), await second.restore('key')]).toEqual(['the same', undefined]);

    await tenant.client.call(cache.removeCache, { repository: 'acme/other', key: null });
    await until(async () => (await objectsOf(stack, tenant.name)).length === 0);
  });

  test('beyond its size a repository loses the least recently used, and an idle entry goes by itself', async () => {
    const tenant = await team(stack);
    const job = await jobOf(tenant);
    await tenant.client.call(cache.setCachePolicy, { repository, maxBytes: 8 });
    await job.save('aaaa');
    await job.save('bbbb');
    await job.lookUp('aaaa');
    await job.save('cccc');
    expect(
      await until(
        () => keysOf(tenant),
        (keys) => keys.length === 2,
      ),
    ).toEqual(['aaaa', 'cccc']);

    const policy = await tenant.client.call(cache.setCachePolicy, { repository, idleDays: 1e-8 });
    expect(policy.maxBytes).toBe(8);
    await job.save('dddd');
    await until(async () => (await objectsOf(stack, tenant.name)).length === 0);
    expect(await keysOf(tenant)).toEqual([]);
  });

  test('an oversized entry is refused before the upload, and an upload that differs from its word leaves nothing', async () => {
    const tenant = await team(stack);
    const { client } = await jobOf(tenant);
    const begin = (bytes) => client.call(cache.beginCacheSave, { key: 'key', version: VERSION, bytes });
    await refused(begin(cache.DEFAULT_CACHE_POLICY.maxBytes + 1), 'too-large');
    await refused(client.call(artifacts.beginArtifact, { name: 'a', bytes: ARCHIVE_BYTES + 1 }), 'too-large');
    expect(await manifestsOf(stack, tenant.name)).toEqual([]);

    const large = await begin(100 * PART_BYTES + 1);
    const { urls } = await client.call(signParts, { upload: large.upload, from: 99 });
    expect(urls.map((url) => new URL(url).searchParams.get('partNumber'))).toEqual(['100', '101']);
    expect(new URL(urls[0]).searchParams.get('X-Amz-SignedHeaders')).toContain('content-length');
    await refused(client.call(cache.commitCacheSave, { upload: large.upload, etags: ['"x"'] }), 'invalid');
    await refused(
      client.call(cache.commitCacheSave, { upload: (await begin(1)).upload, etags: ['"x"'] }),
      'invalid',
    );
    const short = await begin(1);
    await expect(putParts(short, 'longer')).rejects.toThrow('403');
    // The cell has a check of its own, which only a URL that was signed for another length can reach.
    const { pathname, searchParams } = new URL(short.urls[0]);
    const key = pathname.split('/').slice(2).join('/');
    const url = await cellOf(stack).objects.partUrl(key, searchParams.get('uploadId'), 0, 'longer'.length);
    const longer = await putParts({ ...short, urls: [url] }, 'longer');
    await refused(client.call(cache.commitCacheSave, longer), 'invalid');
    expect(await keysOf(tenant)).toEqual([]);
  });

  test('a key or a name is only text', async () => {
    const tenant = await team(stack);
    const job = await jobOf(tenant);
    const long = '🐝'.repeat(220);
    const names = ['../../x', '..', 'a/b', 'a#b?c=%00&', 'é', 'e\u0301', 'Case', 'case', ' \n"'];
    for (const key of [...names, `${long}1`, `${long}2`]) await job.save(key);
    for (const key of [...names, `${long}1`]) expect(await job.restore(key)).toBe(key);
    expect(await job.restore(long)).toBe(`${long}2`);
    await refused(job.save('\ud83d'), 'invalid');
    await refused(job.save('k'.repeat(513)), 'invalid');

    for (const name of names) {
      await job.upload(name);
      expect(
        await contentAt((await tenant.client.call(artifacts.downloadArtifact, { run: job.run, name })).url),
      ).toBe(name);
    }
    for (const { Key } of await objectsOf(stack, tenant.name))
      expect(Key).toMatch(/^tenants\/[\w-]+\/archives\/\w+$/);
  });
});

describe.concurrent('artifacts', () => {
  const listed = async ({ client }) => (await client.call(artifacts.listOwnArtifacts, {})).artifacts;

  test("a name is taken until it is deleted, and other runs' and tenants' artifacts do not exist", async () => {
    const tenant = await team(stack);
    const [job, other] = [await jobOf(tenant), await jobOf(tenant)];
    const first = await job.upload('dist', 'one');
    await refused(job.upload('dist'), 'conflict');

    const named = { name: 'dist', id: first.id };
    expect(await listed(other)).toEqual([]);
    await refused(other.client.call(artifacts.downloadOwnArtifact, { name: 'dist' }), 'not-found');
    expect(await other.client.call(artifacts.deleteOwnArtifact, named)).toEqual({ removed: false });
    await refused(other.client.call(artifacts.listArtifacts, { run: job.run }), 'forbidden');
    await refused(
      (await stack.addTenant()).client.call(artifacts.listArtifacts, { run: job.run }),
      'not-found',
    );

    expect(await job.client.call(artifacts.deleteOwnArtifact, named)).toEqual({ removed: true });
    const second = await job.upload('dist', '');
    expect(await job.client.call(artifacts.deleteOwnArtifact, named)).toEqual({ removed: false });
    expect(await listed(job)).toEqual([second]);
  });

  test('an artifact goes when its retention ends, which is 90 days at most', async () => {
    const tenant = await team(stack);
    const job = await jobOf(tenant);
    const lasting = await job.upload('lasting', 'x', { expiresAt: Date.now() * 2 });
    expect(Math.round((lasting.expiresAt - lasting.createdAt) / 86_400_000)).toBe(90);
    await refused(job.upload('past', 'x', { expiresAt: 1 }), 'invalid');
    // On a slow machine it may expire before it is there.
    await until(() => job.upload('brief', 'x', { expiresAt: Date.now() + 1500 }).catch(() => false));
    await until(async () => (await manifestsOf(stack, tenant.name)).length === 1);
    expect([await listed(job), (await objectsOf(stack, tenant.name)).length]).toEqual([[lasting], 1]);
  });

  test("a re-run finds the first attempt's artifacts, and may make them again", async () => {
    const tenant = await team(stack);
    const first = await jobOf(tenant);
    await Promise.all([first.upload('kept'), first.upload('again', 'old')]);
    await finish(first, 'failure');
    await tenant.waitForRun(first.run);
    await tenant.client.call(rerun, { run: first.run });
    const second = withToken(await tenant.pool.claim());
    await second.upload('again', 'newer');
    expect((await listed(second)).map(({ name, bytes }) => [name, bytes])).toEqual([
      ['kept', 4],
      ['again', 5],
    ]);
  });

  test('a runner that lost its lease adds and replaces nothing, and its uploads are cleaned up', async () => {
    // The commit is held between its authorization and its write, until the next attempt has begun.
    const [held, release] = [Promise.withResolvers(), Promise.withResolvers()];
    let holding = false;
    await using brief = await startTestStack({
      settings: { leaseMs: 3000, downloadGraceMs: 1, followUpMs: 500 },
      instrument: ({ s3 }) =>
        s3.middlewareStack.add((next, { commandName }) => async (args) => {
          if (holding && commandName === 'CompleteMultipartUploadCommand') {
            holding = false;
            held.resolve();
            await release.promise;
          }
          return next(args);
        }),
    });
    const renewing = (job) => {
      const timer = setInterval(() => job.lease.call(heartbeat, {}).catch(() => {}), 200);
      return { [Symbol.dispose]: () => clearInterval(timer) };
    };
    const tenant = await team(brief);
    const lost = await jobOf(tenant);
    const renewal = renewing(lost);
    const done = await lost.client.call(artifacts.beginArtifact, { name: 'dist', bytes: 3 });
    const { id } = await lost.client.call(artifacts.commitArtifact, await putParts(done, 'old'));
    const open = await lost.client.call(artifacts.beginArtifact, { name: 'late', bytes: 3 });
    const [artifact, entry] = [await putParts(open, 'bad'), await lost.stage('key', 'bad')];
    const slow = await lost.stageArtifact('slow', 'bad');
    holding = true;
    const slowCommit = lost.client.call(artifacts.commitArtifact, slow).catch(({ code }) => code);
    await held.promise;
    renewal[Symbol.dispose]();

    const next = withToken(await tenant.pool.claim());
    using _ = renewing(next);
    release.resolve();
    // If its upload was aborted meanwhile, it is told to try again, and that try is refused like the others.
    expect(['revoked', 'conflict', 'unavailable']).toContain(await slowCommit);
    await refused(lost.client.call(artifacts.commitArtifact, slow), 'unauthenticated');
    await expect(putParts(done, 'bad')).rejects.toThrow('404');
    await refused(lost.client.call(artifacts.commitArtifact, artifact), 'unauthenticated');
    await refused(lost.client.call(cache.commitCacheSave, entry), 'unauthenticated');
    await refused(lost.client.call(artifacts.deleteOwnArtifact, { name: 'dist', id }), 'unauthenticated');
    await refused(next.client.call(artifacts.commitArtifact, artifact), 'not-found');

    const replaced = await next.upload('dist', 'new');
    await until(async () => (await manifestsOf(brief, tenant.name)).length === 1);
    await expect(putParts(open, 'bad')).rejects.toThrow('404');
    expect([await listed(next), await next.lookUp('key')]).toEqual([[replaced], undefined]);
    expect((await objectsOf(brief, tenant.name)).length).toBe(1);
  });
});
