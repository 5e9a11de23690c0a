/**
 * The engine of a cell that has outgrown one machine. Each of a tenant's indexes is an index of its own in the cluster,
 * so no query can reach another tenant's documents, and a removal deletes files.
 */
import { readFileSync } from 'node:fs';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Cell } from '../../platform/cell.ts';
import { sha256 } from '../../platform/runtime/ids.ts';
import {
  type Document,
  type Engine,
  IndexDamaged,
  type IndexName,
  type Segment,
  type Selection,
  type StoredDocument,
} from '../engine.ts';
import { type Call, Connection, OpenSearchFailed } from './connection.ts';
import * as requests from './requests.ts';

const FEWEST_SHARDS = 2;
/** Most searches end on the first page. */
const PAGE = { first: 500, largest: 8000 };
const MISSING = new Set(['index_not_found_exception', 'index_closed_exception']);

/** Nothing in a cell whose config names no cluster. */
export function openSearchEngine({ config, queues }: Pick<Cell, 'config' | 'queues'>): Engine | undefined {
  const cluster = config.git?.openSearch;
  if (!cluster) return undefined;
  const { credentials, region, sha256: hasher } = queues.client.config;
  const signer = cluster.signed
    ? new SignatureV4({ service: 'es', credentials, region, sha256: hasher })
    : undefined;
  const prefix = `waggle.${config.name}.${deploymentOf(config)}`;
  return new OpenSearchEngine(new Connection(cluster.url, signer), prefix);
}

/** Two deployments may share a cluster, the names of their cells and the path of a key's file, but never a key. */
function deploymentOf({ key }: Cell['config']): string {
  const identity = 'file' in key ? readFileSync(key.file, 'hex') : JSON.stringify(key);
  return sha256(`search ${identity}`).toString('hex', 0, 4);
}

class OpenSearchEngine implements Engine {
  readonly name = 'opensearch';
  readonly #connection: Connection;
  readonly #prefix: string;

  constructor(connection: Connection, prefix: string) {
    this.#connection = connection;
    this.#prefix = `${prefix}.`;
  }

  /** Its shards and their copies cover the data nodes, so a rebuild spreads an index over a cluster that has grown. */
  async create(index: IndexName, signal: AbortSignal): Promise<void> {
    const { number_of_data_nodes: nodes } = await this.#connection.call(requests.health(), signal);
    try {
      await this.#connection.call(
        requests.createIndex(this.#nameOf(index), Math.max(Math.ceil(nodes / 2), FEWEST_SHARDS)),
        signal,
      );
    } catch (error) {
      if (!(error instanceof OpenSearchFailed && error.type === 'resource_already_exists_exception'))
        throw error;
    }
  }

  add(index: IndexName, documents: Document[], signal: AbortSignal): Promise<Segment[]> {
    const name = this.#nameOf(index);
    return this.#change(name, requests.additions(name, documents), signal);
  }

  remove(index: IndexName, ids: string[], signal: AbortSignal): Promise<Segment[]> {
    const name = this.#nameOf(index);
    return this.#change(name, requests.deletions(name, ids), signal);
  }

  /** The cluster merges its segments by itself. */
  async compact(index: IndexName, signal: AbortSignal): Promise<undefined> {
    const name = this.#nameOf(index);
    await this.#callOn(name, requests.page(name, {}, 1), signal);
  }

  async *find(index: IndexName, selection: Selection, signal: AbortSignal): AsyncGenerator<string[]> {
    const name = this.#nameOf(index);
    let after: string | undefined;
    for (let size = PAGE.first; ; size = Math.min(size * 4, PAGE.largest)) {
      const ids = await this.#callOn(name, requests.page(name, selection, size, after), signal);
      if (ids.length > 0) yield ids;
      if (ids.length < size) return;
      after = ids.at(-1);
    }
  }

  async read(index: IndexName, ids: string[], signal: AbortSignal): Promise<StoredDocument[]> {
    if (ids.length === 0) return [];
    const name = this.#nameOf(index);
    return requests.documentsIn(await this.#callOn(name, requests.fetchDocuments(name, ids), signal));
  }

  async prune(isInUse: (index: IndexName) => Promise<boolean>, signal: AbortSignal): Promise<void> {
    const names = await this.#connection.call(requests.LIST_INDEXES, signal);
    for (const name of names.filter((name) => name.startsWith(this.#prefix))) {
      const [tenant = '', id = ''] = name.slice(this.#prefix.length).split('.');
      if (!(await isInUse({ tenant, id }))) await this.#connection.call(requests.deleteIndex(name), signal);
    }
  }

  /** No part has a dot. */
  #nameOf({ tenant, id }: IndexName): string {
    return `${this.#prefix}${tenant}.${id}`;
  }

  async #change(name: string, bulks: Iterable<Call<unknown>>, signal: AbortSignal): Promise<Segment[]> {
    for (const bulk of bulks) await this.#callOn(name, bulk, signal);
    await this.#callOn(name, requests.refresh(name), signal);
    return [];
  }

  async #callOn<Reply>(name: string, call: Call<Reply>, signal: AbortSignal): Promise<Reply> {
    try {
      return await this.#connection.call(call, signal);
    } catch (error) {
      if (!(error instanceof OpenSearchFailed)) throw error;
      const isLost =
        MISSING.has(error.type) || (error.status >= 500 && (await this.#hasLostShard(name, signal)));
      throw isLost ? new IndexDamaged(error.message, { cause: error }) : error;
    }
  }

  /** An index is also red while its nodes start, but then the cluster is looking for the shard, or loading it. */
  async #hasLostShard(name: string, signal: AbortSignal): Promise<boolean> {
    const health = await this.#connection.call(requests.health(name), signal).catch(() => undefined);
    return health?.status === 'red' && health.initializing_shards + health.number_of_in_flight_fetch === 0;
  }
}
