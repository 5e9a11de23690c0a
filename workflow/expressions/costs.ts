/** What the parts of evaluation cost at their worst, in steps. A step is one character read, or about a nanosecond. */
import { data } from '@actions/expressions';

export const STEPS = {
  value: 200,
  key: 600,
  /** A list or a mapping, which gets a wrapper and a place in a weak map. */
  container: 3000,
  jsonCharacter: 120,
} as const;

/** V8 finds a needle of up to this length in linear time. */
const QUICK_NEEDLE = 250;

/** The library compares text that has a dotless i piece by piece. */
export function toRead(value: data.ExpressionData): number {
  if (value.kind !== data.Kind.String) return 0;
  return value.value.length * (value.value.includes('ı') ? 50 : 1);
}

/** Of a key that is not there as written, and is compared with each that is. */
export function toLookUp(object: object, key: string): number {
  return Object.keys(object).reduce((steps, each) => steps + STEPS.key + each.length + key.length, 0);
}

/** Of `contains`. */
export function toSearch([within, wanted]: data.ExpressionData[]): number {
  if (!within || !wanted) return 0;
  if (within.kind === data.Kind.Array) {
    const each = toRead(wanted);
    return within.values().reduce((steps, item) => steps + toRead(item) + each, 0);
  }
  const [haystack, needle] = [within.coerceString().length, wanted.coerceString().length];
  return needle > QUICK_NEEDLE ? Math.max(0, haystack - needle) * needle : 0;
}
