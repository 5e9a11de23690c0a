/** Each way of merging in a bare repository, against stock git in a working copy. `MERGE_SEEDS=500` tries more. */
import { expect, test } from 'vitest';
import { forkPointOf } from '../../cells/git/merge/landed.ts';
import { mergeCommits, testMerges } from '../../cells/git/merge/merge.ts';
import { history, SIGNED } from './histories.ts';

const SEEDS = Array.from({ length: Number(process.env.MERGE_SEEDS ?? 12) }, (_, n) => n + 1);
const METHODS = ['merge', 'squash', 'rebase'];
const NO_LIMIT = { timeout: 0 };

/** `base` is where the head's own changes begin, where git cannot know that. Returns what each method made. */
async function compare(h, change, seen, base?) {
  const { onto, head } = change;
  const treeOf = (commit) => h.git('rev-parse', `${commit}^{tree}`);
  const logOf = (commit) => h.git('log', '--format=%T %an %ae %ad %B', `${onto}..${commit}`);
  const made = {};
  for (const method of METHODS) {
    const ours = await mergeCommits(h.bare, { ...change, ...SIGNED, method });
    made[method] = ours.commit;
    const stock = h.stockMerge(method, onto, head, base);
    const rebased = method === 'rebase' && stock.tree && h.stockRebase(onto, head, base);
    const conflicts = stock.conflicts ?? rebased?.conflicts;
    if (conflicts) {
      seen.add(rebased ? 'a conflict of the rebase alone' : 'a conflict');
      expect(ours.conflicts?.toSorted(), method).toEqual(conflicts.toSorted());
    } else if (!rebased) {
      seen.add(method);
      expect(treeOf(ours.commit), method).toBe(stock.tree);
      expect(h.lines('rev-parse', `${ours.commit}^@`)).toEqual(method === 'merge' ? [onto, head] : [onto]);
    } else if (treeOf(rebased.commit) !== stock.tree)
      expect(ours.refusal).toMatch(/other files than a merge/);
    else if (rebased.commit === onto) expect(ours.refusal).toMatch(/nothing to rebase/);
    else {
      seen.add(method);
      expect(logOf(ours.commit)).toBe(logOf(rebased.commit));
    }
  }
  return made;
}

test(
  'merge, squash and rebase agree with git, through renames and criss-cross merges',
  NO_LIMIT,
  async () => {
    const seen = new Set();
    for (const seed of SEEDS) {
      using h = history(seed);
      let [onto, head] = [h.grow(h.first), h.grow(h.first)];
      for (let rounds = h.draw(3); rounds > 0; rounds--) {
        const shape = h.pick(['criss-cross', 'criss-cross', 'update', 'side', 'backport']);
        if (shape === 'criss-cross') [onto, head] = [h.join(onto, head), h.join(head, onto)];
        if (shape === 'update') head = h.join(head, onto);
        if (shape === 'side') head = h.join(h.grow(head), h.grow(head));
        if (shape === 'backport') onto = h.cherryPick(onto, head);
        [onto, head] = [h.grow(onto), h.grow(head)];
      }
      const made = await compare(h, { onto, head }, seen).catch(blame(seed));
      if (made.merge && h.lines('merge-base', '--all', onto, head).length > 1) seen.add('two bases');
      if (made.merge && h.git('diff', '--diff-filter=R', `${head}...${onto}`)) seen.add('a rename');

      // In one process, each merge comes out as it does alone.
      const changes = [
        { onto: head, head: onto },
        { onto: h.first, head },
        { onto, head },
      ];
      const batched = (await testMerges(h.bare, changes, SIGNED.committer)).at(-1);
      expect(batched.commit && h.git('diff', batched.commit, made.merge)).toBe(made.merge && '');
    }
    expect([...seen]).toEqual(expect.arrayContaining([...METHODS, 'a conflict', 'two bases', 'a rename']));
  },
);

test('each part of a stack lands only its own changes, however those below it landed', NO_LIMIT, async () => {
  const seen = new Set();
  for (const seed of SEEDS) {
    using h = history(seed);
    let [onto, base] = [h.grow(h.first), h.first];
    let [head, landed] = [h.grow(base), undefined];
    for (let depth = 0; depth < 3; depth++) {
      expect(await forkPointOf(h.bare, { onto, head, landed })).toBe(base);
      // The next part is built on this one, which may gain commits after that.
      const [fork, next] = [head, h.grow(head)];
      if (h.draw(3) === 0) head = h.grow(head);
      const made = await compare(h, { onto, head, landed }, seen, base).catch(blame(seed));
      const method = METHODS[(seed + depth) % 3];
      if (!made[method]) break;
      if (depth > 0) seen.add(`after a ${METHODS[(seed + depth - 1) % 3]}`);
      landed = { heads: [head], as: made[method] };
      [onto, base, head] = [h.draw(2) ? h.grow(landed.as) : landed.as, fork, next];
    }
  }
  expect([...seen]).toEqual(expect.arrayContaining(METHODS.map((method) => `after a ${method}`)));
});

const blame = (seed) => (error) => {
  error.message = `seed ${seed}: ${error.message}`;
  throw error;
};
