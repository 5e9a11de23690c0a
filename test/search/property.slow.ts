/** A search finds what a plain scan does, after random pushes, force-pushes and changes of rights. SEED=N tries another. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { putGrant } from '../../protocol/admin/people.ts';
import { person } from '../people/fixtures.ts';
import { seeded } from '../support/seeded.ts';
import { until } from '../support/until.ts';
import { startSearchHost } from './fixtures.ts';

const SEED = Number(process.env.SEED ?? 1);
const ROUNDS = 10;
const QUERIES = 25;

const draw = seeded(SEED);
const pick = <T>(choices: T[]) => choices[draw(choices.length)];
const times = <T>(count: number, make: () => T) => Array.from({ length: count }, make);

const WORDS = [
  'parse',
  'Pin',
  '_pin(',
  'class ',
  'Error',
  'ab',
  'aab',
  ' ',
  '->',
  '"',
  '\\',
  '*',
  '.',
  '1',
  '42',
];
const SCRIPTS = ['Größe', 'ÉTÉ', 'été', 'ПРИВЕТ', 'привет', 'ΟΔΟΣ', 'οδος', '検索', '🐝', '\t'];
const PATHS = ['', 'src/', 'test/', 'vendor/x/'].flatMap((folder) =>
  ['a', 'b.md', 'c d.txt'].map((name) => folder + name),
);

const word = () => pick(draw(4) === 0 ? SCRIPTS : WORDS);
const line = () => times(draw(7), word).join('');
const escaped = (text: string) => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

function literal() {
  const characters = [...times(1 + draw(2), word).join('')];
  return characters.slice(draw(2) * draw(characters.length)).join('');
}

/** In the syntax that RE2 and JavaScript share. */
function regex(depth = 2): string {
  const atom = () =>
    pick([
      () => escaped(literal()),
      () => escaped(word()),
      () => pick(['\\w', '\\d', '.', '[a-c]', '[^a ]', '[пé🐝]']) + pick(['', '+', '*', '?', '{2}']),
      () => (depth > 0 ? `(${regex(depth - 1)}|${regex(depth - 1)})${pick(['', '', '?', '{1,2}'])}` : 'a'),
    ])();
  return times(1 + draw(2), atom).join('');
}

/** Its text, and as a JavaScript regular expression, which shares no code with the service. */
function term(flags: string) {
  if (draw(2) === 0) {
    const text = literal();
    return { q: `"${text.replace(/["\\]/g, '\\$&')}"`, pattern: new RegExp(escaped(text), flags) };
  }
  const source = pick(['', '', '', '^']) + regex() + escaped(word()) + pick(['', '', '', '$']);
  return { q: `/${source}/`, pattern: new RegExp(source, flags) };
}

/** `linesOf` gives the numbers of the lines that it finds in a file. */
function query() {
  const sensitivity = pick(['ignore', 'match']);
  const [a, b] = times(2, () => term(sensitivity === 'ignore' ? 'iu' : 'u'));
  const [q, select] = pick([
    [a.q, (first) => first],
    [a.q, (first) => first],
    [`${a.q} OR ${b.q}`, (first, second) => first.union(second)],
    [`${a.q} ${b.q}`, (first, second) => (first.size > 0 && second.size > 0 ? first.union(second) : [])],
    [`${a.q} NOT ${b.q}`, (first, second) => (second.size > 0 ? [] : first)],
  ]);
  const hits = ({ pattern }, lines: string[]) =>
    new Set(lines.flatMap((text, n) => (pattern.test(text) ? n + 1 : [])));
  return { q, sensitivity, linesOf: (lines: string[]) => [...select(hits(a, lines), hits(b, lines))] };
}

test(`searches agree with a plain scan (seed ${SEED})`, { timeout: 600_000 }, async () => {
  // Small steps, so that pushes take several and segments are merged.
  await using host = await startSearchHost({ search: { stepBytes: 500 } });
  const team = await host.addTeam();
  const ada = host.as(await person(team, 'ada'));
  const repositories = [];
  for (const name of ['one', 'two', 'three'])
    repositories.push({ ...(await team.addRepository(name)), history: [], isGranted: false });
  const contents = times(30, () => `${times(1 + draw(8), line).join(pick(['\n', '\r\n']))}\n`);

  async function push(repository) {
    const { history } = repository;
    if (history.length > 1 && draw(3) === 0) {
      history.length = 1 + draw(history.length - 1);
      await repository.git('reset', '--hard', history.at(-1).commit);
    }
    const files = { ...history.at(-1)?.files };
    for (const path of times(draw(4), () => pick(PATHS))) {
      delete files[path];
      rmSync(join(repository.dir, path), { force: true });
    }
    // Some are new, and the others are also in other places, or have been before.
    const changed = Object.fromEntries(
      times(draw(8), () => [pick(PATHS), pick(['', `${line()}\n`]) + pick(contents)]),
    );
    history.push({ commit: await repository.push(changed), files: { ...files, ...changed } });
  }

  function scan(readable, { linesOf }) {
    return readable.flatMap(({ full_name, history }) => {
      const { commit, files = {} } = history.at(-1) ?? {};
      return Object.entries(files).flatMap(([path, text]) => {
        const lines = text.split(/\r?\n/).slice(0, -1);
        return linesOf(lines).map((n) => [full_name, commit, path, n, lines[n - 1]].join(' '));
      });
    });
  }

  let found = 0;
  for (let round = 0; round < ROUNDS; round++) {
    for (let pushes = 1 + draw(2); pushes > 0; pushes--) await push(pick(repositories));
    const changed = pick(repositories);
    changed.isGranted = !changed.isGranted;
    const role = changed.isGranted ? 'read' : 'none';
    await team.client.call(putGrant, { login: 'ada', repository: changed.full_name, role });
    if (round === ROUNDS / 2) await team.request('search-index/rebuild', 'POST');
    const granted = repositories.filter(({ isGranted }) => isGranted);
    await until(team.status, ({ lagMs }) => lagMs === 0);
    await until(ada.status, ({ repositories }) => repositories.length === granted.length);

    for (const asked of times(QUERIES, query)) {
      const [searcher, readable] = pick([
        [team, repositories],
        [ada, granted],
      ]);
      const { matches, complete } = await searcher.search(asked.q, {
        case: asked.sensitivity,
        limit: 10_000,
      });
      const lines = matches.map(({ repository, commit, path, line, text }) =>
        [repository, commit, path, line, text].join(' '),
      );
      expect([lines.sort(), complete], `${asked.q} (${asked.sensitivity})`).toEqual([
        scan(readable, asked).sort(),
        true,
      ]);
      found += Number(lines.length > 0);
    }
  }
  expect(found).toBeGreaterThan((ROUNDS * QUERIES) / 4);
});
