import { tmpdir } from 'node:os';
import { PassThrough } from 'node:stream';
import { expect, test } from 'vitest';
import { Git, GitTimedOut } from '../../cells/git/disk/git.ts';
import { mergeTrees } from '../../cells/git/merge/trees.ts';

test('a process that outlasts its time limit is ended', async () => {
  const endless = new Git(tmpdir()).git(['stripspace'], { input: new PassThrough(), timeoutMs: 1 });
  await expect(endless).rejects.toThrow(GitTimedOut);
});

test('a merge that takes too long is refused, is waited for only twice, and fails no other', async () => {
  let waits = 0;
  const git = {
    async git(_args, { input, timeoutMs }) {
      if (!input.includes('slow')) return Buffer.from('1\0tree\0\0');
      if (timeoutMs) waits++;
      throw new GitTimedOut();
    },
  };
  const pairs = ['a', 'slow', 'b', 'c'].map((theirs) => ({ ours: 'main', theirs }));
  const [merged, refused] = [
    { tree: 'tree' },
    { refusal: expect.stringContaining('seconds'), conflicts: [] },
  ];
  expect(await mergeTrees(git, pairs)).toEqual([merged, refused, merged, merged]);
  expect(waits).toBe(2);
});
