/** A cell whose git service has indexed a corpus, as one repository, and a person who searches it over HTTP. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { gitBucket } from '../../../cells/git/core/bucket.ts';
import { segmentKey } from '../../../cells/search/core/bucket.ts';
import { readIndex } from '../../../cells/search/state/store.ts';
import { sum } from '../../../protocol/core/numbers.ts';
import { API_PATH } from '../../../protocol/git/addresses.ts';
import { SEARCH_LIMITS, SearchReply, searchCode } from '../../../protocol/search/search.ts';
import { BRANCH, Client, commitCommand, fileCommand } from '../git/client.ts';
import { type Host, type Setting, startHost, TENANT } from '../git/host.ts';
import type { Corpus } from './corpus.ts';
import { bytesInCluster } from './opensearch.ts';
import type { Pattern } from './ripgrep.ts';

export interface Place extends Omit<Setting, 'source'> {
  /** The URL of a cluster, in place of the embedded engine. */
  openSearch?: string;
}

export interface Indexed extends AsyncDisposable {
  host: Host;
  /** From the push's answer until all of it was searchable. */
  indexingMs: number;
  /** All that the bucket and the cluster had of the index then. */
  bytes: number;
  search(pattern: Pattern, limit?: number): Promise<SearchReply>;
  /** The times from the start of a one-file push, and from its answer, until a search finds it. */
  pushOneFile(): Promise<{ wholeMs: number; indexingMs: number }>;
}

const IDLE_POLL_MS = 100;
const FOUND_POLL_MS = 10;

function* commandsOf({ dir, files }: Corpus): Generator<string> {
  yield commitCommand(BRANCH, 'The corpus');
  for (const { path } of files) yield fileCommand(path, readFileSync(join(dir, path), 'utf8'));
}

export async function startIndexed(place: Place, corpus: Corpus): Promise<Indexed> {
  await using cleanup = new AsyncDisposableStack();
  const host = cleanup.use(await startHost(place, { search: { openSearch: place.openSearch } }));
  const client = await Client.empty(place.scratch);
  await client.fastImport(commandsOf(corpus), '--depth=0');
  const repository = await host.add(client);
  const { origin, password: token } = new URL(repository.remote);

  async function search(pattern: Pattern, limit: number = SEARCH_LIMITS.matches): Promise<SearchReply> {
    const q =
      'literal' in pattern ? JSON.stringify(pattern.literal) : `/${pattern.regex.replaceAll('/', '\\/')}/`;
    const { statusCode, body } = await request(origin + API_PATH + searchCode.path, {
      query: { q, limit },
      headers: { authorization: `Bearer ${token}` },
    });
    if (statusCode !== 200) throw new Error(`the search for ${q} failed: ${await body.text()}`);
    return SearchReply.parse(await body.json());
  }

  /** Until the corpus is in the index and its segments have been merged. */
  async function idle(): Promise<void> {
    for (; ; await sleep(IDLE_POLL_MS)) {
      const { live, lease } = (await readIndex(host.cell, TENANT)) ?? {};
      const error = Object.values(live?.jobs ?? {}).find((job) => job.error)?.error;
      if (error) throw new Error(`indexing failed: ${JSON.stringify(host.service.records.slice(-5))}`);
      if (live?.places.length && !lease && !live.jobs[repository.id]) return;
    }
  }

  let pushes = 0;
  async function pushOneFile(): ReturnType<Indexed['pushOneFile']> {
    const literal = `pushedFunction${++pushes}()`;
    const file = fileCommand(`${BRANCH}/pushed.ts`, `export function ${literal} {}\n`);
    await client.fastImport([`${commitCommand(BRANCH, literal)}from refs/heads/${BRANCH}^0\n${file}`]);
    const startedAt = performance.now();
    await client.push(repository.remote, BRANCH);
    const answeredAt = performance.now();
    while ((await search({ literal })).matches.length === 0) await sleep(FOUND_POLL_MS);
    const foundAt = performance.now();
    await idle();
    return { wholeMs: foundAt - startedAt, indexingMs: foundAt - answeredAt };
  }

  const pushedAt = performance.now();
  await idle();
  const indexingMs = performance.now() - pushedAt;
  await host.compacted(repository);
  const inBucket = sum(await gitBucket(host.cell).list(segmentKey(TENANT, '')), (file) => file.bytes);
  const id = (await readIndex(host.cell, TENANT))?.live.id;
  const bytes = inBucket + (place.openSearch && id ? await bytesInCluster(place.openSearch, id) : 0);
  const held = cleanup.move();
  return { host, indexingMs, bytes, search, pushOneFile, [Symbol.asyncDispose]: () => held.disposeAsync() };
}
