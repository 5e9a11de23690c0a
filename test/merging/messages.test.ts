import { expect, test } from 'vitest';
import { mergeMessage, squashMessage } from '../../cells/pulls/merging/messages.ts';

const pull = { number: 7, title: 'Add a login', head: { branch: 'login' } };
const [ada, bob] = ['Ada', 'Bob'].map((name) => ({ name, email: `${name.toLowerCase()}@example.test` }));

test("a merge commit has GitHub's subject, and the title below it", () => {
  expect(mergeMessage(pull, 'acme')).toBe('Merge pull request #7 from acme/login\n\nAdd a login\n');
});

test('a given title or message takes the place of that part alone', () => {
  const given = (mergeOptions) => mergeMessage({ ...pull, mergeOptions }, 'acme');
  expect(given({ title: 'Own' })).toBe('Own\n\nAdd a login\n');
  expect(given({ title: ' ', message: '' })).toBe('Merge pull request #7 from acme/login\n');
});

test('a squash of one commit keeps its message', () => {
  const of = (message, author) => squashMessage(pull, [{ author, message }], ada);
  expect(of('Fix it\n\nIt was broken.\n', ada)).toBe('Fix it (#7)\n\nIt was broken.\n');
  expect(of('Fix it\n', bob)).toBe('Fix it (#7)\n\nCo-authored-by: Bob <bob@example.test>\n');
});

test('a squash of several lists them, and credits each other author once', () => {
  const commits = [
    { author: ada, message: 'One\n\nWhy.\n\nCo-authored-by: Cy <cy@example.test>\n' },
    {
      author: bob,
      message: 'Two\n\nco-authored-by: C <CY@example.test>\nCo-authored-by: Ada <ada@example.test>\n',
    },
  ];
  expect(squashMessage(pull, commits, ada).split('\n\n')).toEqual([
    'Add a login (#7)',
    '* One',
    'Why.',
    '* Two',
    '---------',
    'Co-authored-by: Cy <cy@example.test>\nCo-authored-by: Bob <bob@example.test>\n',
  ]);
});
