/** An export names the kinds and prefixes that it holds, so that an older cell refuses it before it stores any. */
import type { Prefix } from '../../platform/store/kind.ts';
import { KINDS, PREFIXES } from '../kinds.ts';

export function nameOfPrefix({ bucket, name }: Prefix): string {
  return `${bucket}:${name}`;
}

export function undeclaredAmong(names: string[]): string[] {
  const known = new Set([
    ...KINDS.map(({ name }) => name),
    ...Object.values(PREFIXES).flat().map(nameOfPrefix),
  ]);
  return names.filter((name) => !known.has(name));
}
