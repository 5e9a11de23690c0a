/** A search is timed from the request to its parsed reply, and ripgrep from its start to its exit, with a warm disk cache. */
import { mapValues } from 'es-toolkit';
import type { SearchReply } from '../../../protocol/search/search.ts';
import { peakResidentMb } from '../core/process-tree.ts';
import { inTurn } from '../core/processes.ts';
import { type Figures, percentile, range } from '../core/scenario.ts';
import { medians, millisecondsOf } from '../git/timing.ts';
import { type Corpus, tenthOf } from './corpus.ts';
import { type Indexed, type Place, startIndexed } from './indexed.ts';
import { type Pattern, placesIn, rareNames, scan } from './ripgrep.ts';

const COMMON: Pattern = { literal: 'function' };
const COMMON_MATCHES = 100;
const RARE_NAMES = 10;

/** Each is asked for all its matches. */
const REGEXES = [
  String.raw`class \w+Error extends \w+`,
  String.raw`function (get|set)\w+Name\(`,
  'TODO.*(remove|fix)',
  String.raw`https?://github\.com/\w+/\w+/issues/\d+`,
  String.raw`process\.env\.[A-Z_]+`,
  String.raw`Object\.(freeze|seal)\(`,
  String.raw`@deprecated\s+use`,
  String.raw`new (Weak)?Set\(\[`,
  String.raw`setTimeout\(.*, \d+\)`,
  String.raw`copyright \(c\) 20\d\d`,
].map((regex): Pattern => ({ regex }));

/** Searches before any is timed, by which the service has opened its files and compiled its code. */
const WARM_UP = 500;
const TURNS = { literal: 5, regex: 5, push: 15 };

const median = (values: number[]): number => percentile(values, 50);

export async function measure(place: Place, corpus: Corpus): Promise<Figures> {
  const part = tenthOf(corpus);
  const rare = (await rareNames(corpus, part, RARE_NAMES)).map((literal): Pattern => ({ literal }));
  await using tenth = await startIndexed(place, part);
  await using whole = await startIndexed(place, corpus);

  for (const pattern of [...rare, ...REGEXES])
    agree(pattern, await whole.search(pattern), await scan(corpus, pattern));
  agree(COMMON, await whole.search(COMMON, COMMON_MATCHES), await scan(corpus, COMMON), COMMON_MATCHES);
  for (const n of range(WARM_UP))
    for (const each of [tenth, whole])
      await each.search(n % 10 ? (rare[n % rare.length] ?? COMMON) : COMMON, COMMON_MATCHES);

  const literals = await timeLiterals(corpus, rare, whole, tenth);
  const regexes: [ours: number, ripgrep: number][] = [];
  for (const pattern of REGEXES) {
    const ours = () => millisecondsOf(() => whole.search(pattern));
    regexes.push(await medians(ours, () => millisecondsOf(() => scan(corpus, pattern)), TURNS.regex));
  }
  const pushes = await inTurn({ whole: whole.pushOneFile, tenth: tenth.pushOneFile }, TURNS.push);
  const pushMs = (size: string, time: 'wholeMs' | 'indexingMs') =>
    median((pushes.get(size) ?? []).map((sample) => sample[time]));

  const tenfoldRareLiteral = literals.rare / literals.rareInTenth;
  const tenfoldPush = pushMs('whole', 'indexingMs') / pushMs('tenth', 'indexingMs');
  return {
    rareLiteralOverRipgrep: literals.rare / literals.ripgrep,
    commonOverRareLiteral: literals.common / literals.rare,
    regexOverRipgrep: median(regexes.map(([ours, ripgrep]) => ours / ripgrep)),
    indexOverCorpus: whole.bytes / corpus.bytes,
    tenfoldRatio: Math.max(tenfoldRareLiteral, tenfoldPush),
    pushToSearchableMs: pushMs('whole', 'wholeMs'),
    tenfoldRareLiteral,
    tenfoldPush,
    rareLiteralMs: literals.rare,
    ripgrepMs: literals.ripgrep,
    slowestRegexOverRipgrep: Math.max(...regexes.map(([ours, ripgrep]) => ours / ripgrep)),
    corpusMb: corpus.bytes / 1e6,
    corpusFiles: corpus.files.length,
    indexingSeconds: whole.indexingMs / 1000,
    peakMemoryMb: peakResidentMb(whole.host.service.pid),
  };
}

/** The median of each contestant, over all the names. */
async function timeLiterals(
  corpus: Corpus,
  names: Pattern[],
  whole: Indexed,
  tenth: Indexed,
): Promise<Record<'rare' | 'rareInTenth' | 'common' | 'ripgrep', number>> {
  const contestants = {
    ripgrep: (name: Pattern) => scan(corpus, name),
    common: () => whole.search(COMMON, COMMON_MATCHES),
    rareInTenth: (name: Pattern) => tenth.search(name),
    rare: (name: Pattern) => whole.search(name),
  };
  const samples: Map<string, number[]>[] = [];
  for (const name of names) {
    const timed = mapValues(contestants, (run) => () => millisecondsOf(() => run(name)));
    samples.push(await inTurn(timed, TURNS.literal));
  }
  return mapValues(contestants, (_, contestant) =>
    median(samples.flatMap((each) => each.get(contestant) ?? [])),
  );
}

/** Throws unless the reply has ripgrep's matches: all of them, or as many as `limit`. */
function agree(pattern: Pattern, { matches, complete }: SearchReply, output: string, limit = Infinity): void {
  const [ours, theirs] = [new Set(matches.map(({ path, line }) => `${path}:${line}`)), placesIn(output)];
  if (
    ours.isSubsetOf(theirs) &&
    ours.size === Math.min(theirs.size, limit) &&
    complete === theirs.size <= limit
  )
    return;
  const differences = [...ours.symmetricDifference(theirs)].slice(0, 5).join(', ');
  throw new Error(
    `for ${JSON.stringify(pattern)}, search finds ${ours.size} lines and ripgrep ${theirs.size}. They differ at ${differences}`,
  );
}
