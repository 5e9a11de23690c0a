import { random } from './harness.ts';

const RUN = 8;
export const seeds = (length) => Array.from({ length }, (_, seed) => seed * 7919);
const MARKS = [
  ...`,:;="'\\/ \t%é🐝{}]\n\r\u2028`,
  ...[
    '%25',
    '%0A',
    '%2C',
    '%3A',
    '%3B',
    '::',
    '<<',
    '##[error]',
    '\n::warning::',
    '\r\n',
    '/../',
    '{0}',
    '{{',
  ],
];

/** Words that nothing else prints, with awkward marks between them. It is bare, JSON or a file of pairs. */
export function secretOf(seed) {
  const { below, pick } = random(seed);
  const word = () => Array.from({ length: 8 + below(8) }, () => pick([...'QXZJKVW23456789'])).join('');
  const value = (marks) => Array.from({ length: 2 + below(3) }, () => word() + pick(marks)).join('') + word();
  const several = (most, make) => Array.from({ length: 1 + below(most) }, (_, n) => make(n));
  const oneLine = MARKS.filter((mark) => !/[\r\n]/.test(mark));
  return pick([
    () => value(MARKS),
    () => value(oneLine),
    () => JSON.stringify(Object.fromEntries(several(20, (n) => [`k${n}`, value(MARKS)])), null, pick([0, 2])),
    () => several(4, (n) => `K${n}=${value(oneLine)}`).join('\n'),
  ])();
}

function textsIn(value) {
  return typeof value === 'object' && value ? Object.entries(value).flat().flatMap(textsIn) : [String(value)];
}

/** The texts of `shown` that hold a run of the secret. */
export function leaks(secret, shown) {
  const runs = Array.from({ length: secret.length - RUN + 1 }, (_, at) => secret.slice(at, at + RUN));
  const all = textsIn(shown).join('\0');
  // A run of marks alone, such as `::warning`, is also in what the tests print around the secret.
  const found = runs.filter((each) => /[QXZJKVW2-9]/.test(each) && all.includes(each));
  return textsIn(shown).filter((text) => found.some((each) => text.includes(each)));
}
