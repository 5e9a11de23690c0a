/** The parts of a search that compute. Only worker threads load this. */
import { memoize } from 'es-toolkit';
import { LRUCache } from 'lru-cache';
import {
  type LineMatch,
  type QueryMistake,
  SEARCH_LIMITS,
  type SearchRequest,
} from '../../../protocol/search/search.ts';
import { type Source, sourceOf } from '../core/documents.ts';
import { nameTerm, termPlan, termQueryOf } from '../core/terms.ts';
import type { StoredDocument, TermQuery } from '../engine.ts';
import { filesOf } from '../places/segments.ts';
import { rankOf } from '../query/files/rank.ts';
import { matchFile, type SearchedFile } from '../query/match.ts';
import { parseQuery } from '../query/parse.ts';
import { holds } from '../query/patterns/formula.ts';
import { mayMatch } from '../query/places.ts';
import { namesIn, plan } from '../query/plan.ts';
import { type Condition, type Place, type Query, QueryError } from '../query/query.ts';
import { bestLines } from './results.ts';

export type Repository = Omit<Place, 'path'>;
/** The branches that are searched, by their listing. */
export type Scope = Map<number, Repository>;

export interface Plan {
  branch?: string;
  /** For each repository given, whether the query leaves it in. */
  included: boolean[];
  /** Every document that matches has these terms. Absent if the query demands none. */
  terms?: TermQuery;
  /** The documents that may match, and that define a name which the query spells out. */
  defining?: TermQuery;
  /** Only those documents can define what is sought. A regular expression may also match names that it does not spell. */
  spellsAllNames: boolean;
}

/** A file that may match. */
export interface Candidate {
  id: string;
  listing: number;
  path: string;
  /** It can rank no better than this. */
  rank: number;
}

export interface MatchedFile extends Candidate {
  lines: LineMatch[];
  /** It has further lines. */
  more: boolean;
}

const MOST_NAMES = 200;
/** A task that has taken this long gives its thread to the next in line. */
const SLICE_MS = 50;
/** Of one answer, which the main thread has to unpack. */
const MOST_CANDIDATES = 10_000;

const parsed = new LRUCache<string, Query>({ max: 16 });

function queryOf(request: SearchRequest): Query {
  const key = JSON.stringify(request);
  const query = parsed.get(key) ?? parseQuery(request);
  parsed.set(key, query);
  return query;
}

function planSearch(request: SearchRequest, repositories: Repository[]): Plan | { mistake: QueryMistake } {
  try {
    const query = queryOf(request);
    const grams = termPlan(query);
    const names = namesIn(query);
    const terms = grams.kind === 'all' || grams.kind === 'none' ? undefined : termQueryOf(grams);
    return {
      branch: query.branch,
      included: repositories.map((repository) => grams.kind !== 'none' && mayMatch(query, repository)),
      terms,
      defining: names.length > 0 ? definingQuery(query, names.slice(0, MOST_NAMES), terms) : undefined,
      spellsAllNames: names.length <= MOST_NAMES && seeksOnlyLiterals(query.condition),
    };
  } catch (error) {
    if (!(error instanceof QueryError)) throw error;
    return { mistake: { message: error.message, range: error.range } };
  }
}

/** Each term costs a look-up in every segment, so `terms` are left out if a file that has any of the names has them too. */
function definingQuery(query: Query, names: string[], terms: TermQuery | undefined): TermQuery {
  const [named, trigrams] = [{ or: names.map(nameTerm) }, plan(query)];
  const isImplied = names.every((name) => holds(trigrams, (trigram) => name.includes(trigram)));
  return terms && !isImplied ? { and: [named, terms] } : named;
}

function seeksOnlyLiterals(condition: Condition): boolean {
  if (condition.kind === 'and' || condition.kind === 'or') return condition.of.every(seeksOnlyLiterals);
  return condition.kind === 'content' ? condition.pattern.instructions === 0 : condition.kind !== 'symbol';
}

/** The places in `scope` of the first `done` documents, where the query allows them. `isCut` if one has too many. */
function placeDocuments(
  request: SearchRequest,
  { paths, scope, ids, defines }: { paths: string[]; scope: Scope; ids: string[]; defines: boolean },
): { candidates: Candidate[]; done: number; isCut: boolean } {
  const [query, endsAt] = [queryOf(request), performance.now() + SLICE_MS];
  const candidates: Candidate[] = [];
  let [done, isCut] = [0, false];
  for (const id of ids) {
    const files = filesOf(paths, id, scope).filter(({ listing, path }) => {
      const repository = scope.get(listing);
      return repository && mayMatch(query, { ...repository, path });
    });
    isCut ||= files.length > MOST_CANDIDATES;
    for (const { listing, path } of files.slice(0, MOST_CANDIDATES))
      candidates.push({ id, listing, path, rank: rankOf({ path, defines }) });
    done++;
    if (candidates.length >= MOST_CANDIDATES || performance.now() >= endsAt) break;
  }
  return { candidates, done, isCut };
}

/** Matches the first `done` candidates. It stops early once it has found more than `room` lines. */
function matchCandidates(
  request: SearchRequest,
  given: { scope: Scope; candidates: Candidate[]; documents: StoredDocument[]; room: number },
): { files: MatchedFile[]; done: number } {
  const [query, endsAt] = [queryOf(request), performance.now() + SLICE_MS];
  const contents = new Map(given.documents.map(({ id, content }) => [id, content]));
  const read = memoize((id: string) => sourceOf(contents.get(id) ?? new Uint8Array()));
  const files: MatchedFile[] = [];
  let [done, room] = [0, given.room];
  for (const candidate of given.candidates) {
    const { id, listing, path } = candidate;
    const [repository, source] = [given.scope.get(listing), read(id)];
    // A definition must count even if more uses than the limit come before it.
    const mayDefine = candidate.rank === rankOf({ path, defines: true });
    const options = { limit: mayDefine ? SEARCH_LIMITS.matches : request.limit, context: request.context };
    const found = repository && source && matchFile(query, fileOf({ ...repository, path }, source), options);
    if (found) {
      const lines = bestLines(found.lines, request.limit);
      const more = found.more || lines.length < found.lines.length;
      files.push({ ...candidate, rank: rankOf({ path, ...found }), lines, more });
      room -= lines.length;
    }
    done++;
    if (room < 0 || performance.now() >= endsAt) break;
  }
  return { files, done };
}

function fileOf(place: Place, source: Source): SearchedFile {
  return {
    ...place,
    text: source.text,
    get symbols() {
      return source.symbols();
    },
  };
}

export const MATCH_TASKS = { planSearch, placeDocuments, matchCandidates };
