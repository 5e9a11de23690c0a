import { isGeneratedPath } from './files/rank.ts';
import type { Condition, Place, Query } from './query.ts';

type KnownPlace = Omit<Place, 'path'> & { path?: string };

/** Whether a file here can match, before its content is read. Without a path, whether any file of the repository can. */
export function mayMatch({ condition }: Query, place: KnownPlace): boolean {
  return verdict(condition, place) !== false;
}

/** Undefined where it depends on what is not known yet. */
function verdict(condition: Condition, place: KnownPlace): boolean | undefined {
  switch (condition.kind) {
    case 'content':
    case 'symbol':
      return undefined;
    case 'repository':
      return condition.test(place);
    case 'path':
      return place.path === undefined ? undefined : condition.test(place.path);
    case 'generated':
      return isGeneratedPath(place.path ?? '') || undefined;
    case 'not': {
      const inner = verdict(condition.of, place);
      return inner === undefined ? undefined : !inner;
    }
    case 'and':
    case 'or': {
      const decisive = condition.kind === 'or';
      const verdicts = condition.of.map((part) => verdict(part, place));
      if (verdicts.includes(decisive)) return decisive;
      return verdicts.includes(undefined) ? undefined : !decisive;
    }
  }
}
