import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openSearchEngine } from '../../cells/search/opensearch/opensearch-engine.ts';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';

test("a data folder's indexes are named after its key, wherever the folder lies", async () => {
  const paths = [];
  const cluster = createServer((request, response) => {
    paths.push(request.url);
    response.end('{}');
  });
  const git = { openSearch: { url: await listenOnLoopback(cluster) } };
  onTestFinished(() => closeServer(cluster));
  using folder = mkdtempDisposableSync(join(tmpdir(), 'keys-'));

  for (const [name, key] of [
    ['here', 'one'],
    ['moved', 'one'],
    ['here', 'of another machine'],
  ]) {
    const file = join(folder.path, name);
    writeFileSync(file, key);
    const config = { name: 'a', key: { file }, git };
    const engine = openSearchEngine({ config, queues: { client: { config: {} } } });
    await engine.compact({ tenant: 'acme', id: 'one', segments: [] }, new AbortController().signal);
  }
  expect(paths.map((path) => path === paths[0])).toEqual([true, true, false]);
});
