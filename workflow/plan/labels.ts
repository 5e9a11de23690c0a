/** Whether a job's `runs-on` finds a runner, and what becomes of a job that finds none. Labels are in lower case. */
import { distance } from 'fastest-levenshtein';
import { didYouMean } from '../core/problem.ts';

/** With `fail`, a job for Windows or macOS is still skipped: no label is mistyped, and no Linux runner could take it. */
export type UnmatchedPolicy = 'wait' | 'skip' | 'fail';

export interface Unmatched {
  outcome: UnmatchedPolicy;
  reason: string;
}

/** Also inside a vendor's label, such as `acme-4vcpu-windows-2025`. */
const OTHER_SYSTEM = /(?<![a-z])(windows|macos)(?![a-z])/;

/** An offered label that ends in `*` stands for every label that begins like it, except a misspelt `latest`. */
export function hasLabels(offered: string[], wanted: string[]): boolean {
  return wanted.every((label) =>
    offered.some((own) => label === own || (own.endsWith('*') && fillsWildcard(own.slice(0, -1), label))),
  );
}

function fillsWildcard(start: string, label: string): boolean {
  return label.startsWith(start) && !misspellsLatest(label.slice(start.length));
}

/** One letter is wrong, missing or spare, or the letters are out of order. GitHub has no runner for that. */
function misspellsLatest(word: string): boolean {
  if (word === 'latest' || word.length > 'latest'.length + 1 || !/^[a-z]+$/.test(word)) return false;
  return distance(word, 'latest') === 1 || [...word].sort().join('') === 'aelstt';
}

export function isForOtherSystem(label: string): boolean {
  return OTHER_SYSTEM.test(label.toLowerCase());
}

/** For a job that no pool can take. `offered` has the labels of all of them. */
export function whenUnmatched(wanted: string[], offered: string[], policy: UnmatchedPolicy): Unmatched {
  const reason = `no runner here has the labels [${wanted.join(', ')}]`;
  const missing = wanted.filter((label) => !hasLabels(offered, [label]));
  if (missing.some(isForOtherSystem)) return { outcome: policy === 'fail' ? 'skip' : policy, reason };
  const hint = missing.map((label) => didYouMean(label, spellings(label, offered))).find(Boolean);
  return { outcome: policy, reason: hint ? `${reason}.${hint}` : reason };
}

/** What a label may have been meant as. A wildcard is filled with the label's own version, and with `latest`. */
function spellings(label: string, offered: string[]): string[] {
  const version = /^\D*(\d[\d.]*)$/.exec(label)?.[1];
  const endings = version ? ['latest', version] : ['latest'];
  return [...offered, 'windows-*', 'macos-*'].flatMap((own) =>
    own.endsWith('*') ? endings.map((ending) => own.slice(0, -1) + ending) : own,
  );
}
