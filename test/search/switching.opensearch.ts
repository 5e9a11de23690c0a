import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Client } from '../../protocol/client/client.ts';
import { sandbox } from '../cli/sandbox.ts';
import { addRepository, gitClients } from '../support/git-service.ts';
import { until } from '../support/until.ts';
import { searcherOf } from './fixtures.ts';

const NODE = process.env.WAGGLE_TEST_OPENSEARCH;

test('a data folder changes engine and changes back, and its index is rebuilt each time', {
  timeout: 300_000,
}, async () => {
  const box = sandbox();
  using clients = gitClients();
  for (const [n, engine] of ['embedded', 'opensearch', 'embedded'].entries()) {
    const options = engine === 'opensearch' ? ['--opensearch', `${NODE}/`] : [];
    const up = box.start([
      'up',
      '--json',
      '--port=0',
      '--cells=1',
      '--runners=0',
      '--data',
      join(box.base, 'data'),
      ...options,
    ]);
    await up.printed(/^(\{.*)?\}$/m);
    const { url, git, tokens } = JSON.parse(up.output.stdout);
    if (n === 0) {
      const owner = { client: new Client({ url, token: tokens.tenant }), token: tokens.tenant };
      const tree = await clients.workTree((await addRepository(owner, { name: 'app' })).remote);
      await tree.commit({ 'pin.py': 'def parse_pin(): pass\n' });
      await tree.git('push', 'origin', 'main');
    }
    const { find, status } = searcherOf(git.url, tokens.tenant);
    expect(
      await until(
        () => find('symbol:parse_pin'),
        (found) => found.length > 0,
      ),
    ).toEqual(['app/pin.py:1']);
    expect((await status()).engine).toBe(engine);
    up.child.kill('SIGINT');
    await up.ended;
  }
});

test.each([
  ['localhost:9200', 'not the address of a cluster'],
  [NODE.replace('//', '//ada:secret@'), 'no user, password or query'],
  [`${NODE}/nothing`, "is not a cluster's"],
])('`waggle up --opensearch %s` is refused', async (url, why) => {
  const { code, stderr } = await sandbox().waggle(['up', '--port=0', '--cells=1', '--opensearch', url]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(why)]);
});
