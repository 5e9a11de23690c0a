/** A CODEOWNERS file, in GitHub's syntax. Pure. */
import { wildcard } from '../../../protocol/core/wildcards.ts';

export interface OwnersRule {
  /** `path` is from the top of the repository. */
  covers(path: string): boolean;
  /** As they are written: `@login`, `@organization/team` or an email address. */
  owners: string[];
}

const WORDS = /(?:\\.|[^\s\\])+/g;

/** The last rule first, since that is the one that counts. */
export function parseOwners(text: string): OwnersRule[] {
  const rules = text.split(/[\r\n]+/).flatMap((line) => {
    const words = line.match(WORDS) ?? [];
    const comment = words.findIndex((word) => word.startsWith('#'));
    const [pattern, ...owners] = comment < 0 ? words : words.slice(0, comment);
    if (pattern === undefined) return [];
    return { covers: coverOf(pattern.replace(/\\(.)/g, '$1')), owners: owners.map(withoutComma) };
  });
  return rules.reverse();
}

const withoutComma = (owner: string): string => owner.replace(/,$/, '');

/** As in .gitignore, but that `docs/*` does not reach into the folders of `docs`. */
function coverOf(pattern: string): (path: string) => boolean {
  const name = pattern.replace(/\/$/, '');
  const start = name.includes('/') || pattern === '/' ? name.replace(/^\/?(?=.)/, '/') : `/**/${name}`;
  const asFile = pattern.endsWith('/') ? [] : [start];
  const asFolder = pattern.endsWith('/*') ? [] : [`${start}/**`];
  const matchers = [...asFile, ...asFolder].map(wildcard);
  return (path) => matchers.some((matches) => matches(`/${path}`));
}

export type Owner = { kind: 'login' | 'team' | 'email'; name: string };

/** Names are in lower case. A team's organization is ignored, since a file from GitHub has the one that it had there. */
export function ownerNamed(written: string): Owner {
  const name = written.toLowerCase();
  if (!name.startsWith('@')) return { kind: 'email', name };
  const slash = name.indexOf('/');
  return slash < 0 ? { kind: 'login', name: name.slice(1) } : { kind: 'team', name: name.slice(slash + 1) };
}
