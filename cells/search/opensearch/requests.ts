/** The calls that the engine makes, and what it reads of their answers. Pure. */
import * as z from 'zod';
import type { Document, Selection, StoredDocument, TermQuery } from '../engine.ts';
import { type Call, Failure, OpenSearchFailed } from './connection.ts';

/** Amazon's smaller instances refuse a request of more than 10 MiB. */
const BULK_BYTES = 5 * 1024 ** 2;
const LONGEST_TERM = 32_766;
const BLOB_ID_LENGTH = 40;
const ALREADY_THERE = 409;

/** A write to a missing index would create an empty one, and hide the loss. One that demands an alias is refused. */
const aliasOf = (index: string): string => `${index}.write`;

/** So a blob's documents share a shard, and an index's spread evenly. */
const routingOf = (id: string): string => id.slice(0, BLOB_ID_LENGTH);

export function createIndex(index: string, shards: number): Call<unknown> {
  const body = {
    aliases: { [aliasOf(index)]: {} },
    settings: {
      number_of_shards: shards,
      auto_expand_replicas: '0-1',
      // Each change asks for its own.
      refresh_interval: -1,
      // A page then ends the search of a segment.
      sort: { field: 'id' },
      analysis: {
        tokenizer: { words: { type: 'whitespace', max_token_length: LONGEST_TERM } },
        analyzer: { default: { tokenizer: 'words' } },
      },
    },
    mappings: {
      dynamic: 'strict',
      _source: { enabled: false },
      _routing: { required: true },
      properties: {
        id: { type: 'keyword' },
        terms: { type: 'text', index_options: 'docs', norms: false },
        content: { type: 'binary', store: true },
      },
    },
  };
  return { method: 'PUT', path: `/${index}`, body, reply: z.unknown() };
}

type Bulk = Call<z.infer<typeof BulkReply>>;

export function additions(index: string, documents: Document[]): Generator<Bulk> {
  return bulks(index, creations(documents));
}

function* creations(documents: Document[]): Generator<string> {
  for (const { id, terms, content } of documents) {
    const source = { id, terms, content: Buffer.from(content).toString('base64') };
    yield `${JSON.stringify({ create: { _id: id, routing: routingOf(id) } })}\n${JSON.stringify(source)}\n`;
  }
}

/**
 * They show at once, whatever becomes of the caller. A document that was deleted and still found would not be added
 * again when its blob came back, and would vanish at the next refresh.
 */
export function deletions(index: string, ids: string[]): Generator<Bulk> {
  const actions = ids.map((id) => `${JSON.stringify({ delete: { _id: id, routing: routingOf(id) } })}\n`);
  return bulks(index, actions, { refresh: 'true' });
}

const Outcome = z.object({ status: z.int(), error: Failure.optional() });
const BulkReply = z.object({ items: z.array(z.record(z.string(), Outcome)) });

function* bulks(index: string, actions: Iterable<string>, query?: Bulk['query']): Generator<Bulk> {
  let body = '';
  for (const action of actions) {
    if (body && body.length + action.length > BULK_BYTES) {
      yield bulk(index, body, query);
      body = '';
    }
    body += action;
  }
  if (body) yield bulk(index, body, query);
}

function bulk(index: string, body: string, query: Bulk['query']): Bulk {
  return {
    method: 'POST',
    path: `/${aliasOf(index)}/_bulk`,
    // The time-out is the wait for a shard that is not there.
    query: { ...query, require_alias: 'true', timeout: '2s' },
    body,
    reply: BulkReply,
    failures: ({ items }) =>
      items
        .flatMap((item) => Object.values(item))
        .flatMap(({ status, error }) =>
          error && status !== ALREADY_THERE ? new OpenSearchFailed(status, error) : [],
        ),
  };
}

const RefreshReply = z.object({ _shards: z.object({ failed: z.int() }) });

export function refresh(index: string): Call<z.infer<typeof RefreshReply>> {
  return {
    method: 'POST',
    path: `/${index}/_refresh`,
    reply: RefreshReply,
    failures: ({ _shards }) =>
      _shards.failed > 0 ? [new OpenSearchFailed(503, { type: 'a shard was not refreshed' })] : [],
  };
}

/** The interface's 500 terms are well within the 1,024 clauses that OpenSearch takes. */
function filterOf(query: TermQuery): object {
  if (typeof query === 'string') return { term: { terms: query } };
  return { bool: 'and' in query ? { filter: query.and.map(filterOf) } : { should: query.or.map(filterOf) } };
}

const Page = z
  .object({ hits: z.object({ hits: z.array(z.object({ sort: z.tuple([z.string()]) })) }).optional() })
  .transform(({ hits }) => hits?.hits.map(({ sort: [id] }) => id) ?? []);

/** In the order of the ids. A page that begins after an id has no limit of depth, and holds nothing open. */
export function page(
  index: string,
  { query, among }: Selection,
  size: number,
  after?: string,
): Call<string[]> {
  const filter = [
    ...(query === undefined ? [] : [filterOf(query)]),
    ...(among ? [{ terms: { id: among } }] : []),
  ];
  return {
    method: 'POST',
    path: `/${index}/_search`,
    // By default, the hits of a shard that has failed are left out in silence.
    query: { allow_partial_search_results: 'false', filter_path: 'hits.hits.sort' },
    body: {
      query: { bool: { filter } },
      size,
      sort: 'id',
      search_after: after === undefined ? undefined : [after],
      stored_fields: '_none_',
      track_total_hits: false,
    },
    reply: Page,
  };
}

const Fetched = z.object({
  docs: z.array(
    z.object({
      _id: z.string(),
      fields: z.object({ content: z.tuple([z.string()]) }).optional(),
      error: Failure.optional(),
    }),
  ),
});

export function fetchDocuments(index: string, ids: string[]): Call<z.infer<typeof Fetched>> {
  return {
    method: 'POST',
    path: `/${index}/_mget`,
    query: { stored_fields: 'content' },
    body: { docs: ids.map((id) => ({ _id: id, routing: routingOf(id) })) },
    reply: Fetched,
    // These come without a status.
    failures: ({ docs }) =>
      docs.flatMap(({ error }) =>
        error ? new OpenSearchFailed(error.type.startsWith('index_') ? 404 : 503, error) : [],
      ),
  };
}

export function documentsIn({ docs }: z.infer<typeof Fetched>): StoredDocument[] {
  return docs.flatMap(({ _id: id, fields }) =>
    fields ? { id, content: Buffer.from(fields.content[0], 'base64') } : [],
  );
}

const Health = z.object({
  status: z.string(),
  number_of_data_nodes: z.int(),
  initializing_shards: z.int(),
  number_of_in_flight_fetch: z.int(),
});

/** Of one index, or of the cluster. */
export function health(index?: string): Call<z.infer<typeof Health>> {
  return { method: 'GET', path: `/_cluster/health${index ? `/${index}` : ''}`, reply: Health };
}

export const LIST_INDEXES: Call<string[]> = {
  method: 'GET',
  path: '/_cat/indices',
  query: { format: 'json', h: 'index' },
  reply: z.array(z.object({ index: z.string() }).transform(({ index }) => index)),
};

export function deleteIndex(index: string): Call<unknown> {
  return { method: 'DELETE', path: `/${index}`, query: { ignore_unavailable: 'true' }, reply: z.unknown() };
}
