/** Takes the git service, and what the functions do for it, through their AWS calls. */
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { expect } from 'vitest';
import { addKey } from '../../protocol/admin/credentials.ts';
import { addUser } from '../../protocol/admin/people.ts';
import { listRuns } from '../../protocol/ci/runs.ts';
import { PART_BYTES } from '../../protocol/ci/uploads.ts';
import { createMirror } from '../../protocol/git/mirror-routes.ts';
import { getRepository } from '../../protocol/git/repository-routes.ts';
import { MOVES_QUEUE } from '../../router/topology.ts';
import { SKIPPED } from '../git-moves/fixtures.ts';
import { searcherOf } from '../search/fixtures.ts';
import { addRepository, gitClients } from '../support/git-service.ts';
import type { TestTenant } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { a, ab, cloud, GIT } from './fixtures.ts';

/** Returns a check that the same addresses serve it all once the tenant has moved. */
export async function exerciseGit(owner: TestTenant) {
  const clients = cloud.cleanup.use(gitClients());
  const key = await clients.newKey();
  await owner.client.call(addUser, { login: 'grace', admin: true });
  await owner.client.call(addKey, { login: 'grace', publicKey: key.publicKey });
  await clients.folder().git('lfs', 'install', '--skip-repo');

  const repository = await addRepository(owner, { name: 'hosted' });
  const tree = await clients.workTree(repository.remote);
  await tree.git('lfs', 'track', '*.bin');
  // The pack is stored and moved in parts.
  const files = { 'large.bin': randomBytes(1000), packed: randomBytes(PART_BYTES + 1) };
  const sha = await tree.commit({ ...SKIPPED, ...files });
  await tree.git('push', 'origin', 'main');
  const runs = () => owner.client.call(listRuns, { repository: repository.full_name });
  expect((await until(runs, ({ runs }) => runs[0])).runs).toMatchObject([{ sha }]);

  const post = async (url: string, body: string) => {
    const response = await fetch(url, {
      method: 'POST',
      headers: { authorization: `token ${owner.token}` },
      body,
    });
    expect(response.status).toBe(201);
    return response.json();
  };
  const release = await post(`${repository.url}/releases`, JSON.stringify({ tag_name: 'v1' }));
  const asset = await post(`${repository.url}/releases/${release.id}/assets?name=notes.txt`, 'notes');

  const source = { url: repository.clone_url, credential: { password: owner.token } };
  await owner.client.call(createMirror, { name: 'mirror', source });
  const mirrored = () => owner.client.call(getRepository, { owner: owner.name, repo: 'mirror' });
  const { mirror } = await until(mirrored, ({ mirror }) => mirror.state === 'idle');
  expect([mirror.access, mirror.failure]).toEqual(['credential', undefined]);

  const searcher = searcherOf(new URL(repository.url).origin, owner.token);
  const isFound = () =>
    until(
      () => searcher.find('runs-on'),
      // In the repository and in its mirror.
      ({ length }) => length === 2,
    );
  await isFound();

  return async () => {
    await isFound();
    expect(ab.task.hostKey).toBe(a.task.hostKey);
    const copy = await clients.clone(repository.ssh_url, [], clients.sshEnv(key.file));
    expect(await copy.git('rev-parse', 'HEAD')).toBe(sha);
    expect(readFileSync(join(copy.dir, 'large.bin')).equals(files['large.bin'])).toBe(true);
    const download = await fetch(asset.browser_download_url, {
      headers: { authorization: `token ${owner.token}` },
    });
    expect(await download.text()).toBe('notes');
  };
}

/** Has the router do its minute's work, and waits for these names and no others. */
export async function expectNames(cells: Record<string, string>) {
  const message = { QueueUrl: cloud.queueUrl(MOVES_QUEUE.name), MessageBody: '{"kind":"minute"}' };
  await cloud.clients.sqs.send(new SendMessageCommand(message));
  const wanted = Object.entries(cells).map(
    ([tenant, cell]) => `${tenant}.${GIT.domain}. ${cell}.cells.${GIT.domain}`,
  );
  const written = () => Array.from(cloud.aws.zone.records, (record) => record.join(' ')).sort();
  await until(written, (names) => names.join() === wanted.sort().join() || cloud.aws.violations.size > 0);
}
