/** A condition on which strings a folded text contains. `all` holds for any text, and `none` for no text. */
export type Formula =
  { kind: 'all' } | { kind: 'none' } | { kind: 'has'; text: string } | { kind: 'and' | 'or'; of: Formula[] };

export const ALL: Formula = { kind: 'all' };
const NONE: Formula = { kind: 'none' };

export const has = (text: string): Formula => (text ? { kind: 'has', text } : ALL);
export const and = (parts: Formula[]): Formula => join('and', parts, ALL, NONE);
export const or = (parts: Formula[]): Formula => join('or', parts, NONE, ALL);

/** The result is flat, repeats no string, and has `all` or `none` only as its whole. */
function join(kind: 'and' | 'or', parts: Formula[], neutral: Formula, decisive: Formula): Formula {
  const distinct = new Map<string | Formula, Formula>();
  for (const part of parts.flatMap((part) => (part.kind === kind ? part.of : [part]))) {
    if (part.kind === decisive.kind) return decisive;
    if (part.kind !== neutral.kind) distinct.set(part.kind === 'has' ? part.text : part, part);
  }
  const of = [...distinct.values()];
  return of.length > 1 ? { kind, of } : (of[0] ?? neutral);
}

export function holds(formula: Formula, contains: (text: string) => boolean): boolean {
  switch (formula.kind) {
    case 'all':
      return true;
    case 'none':
      return false;
    case 'has':
      return contains(formula.text);
    case 'and':
      return formula.of.every((part) => holds(part, contains));
    case 'or':
      return formula.of.some((part) => holds(part, contains));
  }
}

export function mapStrings(formula: Formula, replace: (text: string) => Formula): Formula {
  if (formula.kind === 'has') return replace(formula.text);
  if (formula.kind === 'all' || formula.kind === 'none') return formula;
  const parts = formula.of.map((part) => mapStrings(part, replace));
  return formula.kind === 'and' ? and(parts) : or(parts);
}

export function stringsOf(formula: Formula): string[] {
  if (formula.kind === 'has') return [formula.text];
  return 'of' in formula ? formula.of.flatMap(stringsOf) : [];
}

/** A formula of at most `size` strings and `depth` levels that holds wherever the given one does. */
export function weaken(formula: Formula, size: number, depth: number): Formula {
  if (formula.kind === 'all' || formula.kind === 'none') return formula;
  if (formula.kind === 'has') return size >= 1 ? formula : ALL;
  if (depth === 0) return ALL;
  // The small parts go first, so that the large ones get the room that is left over.
  const parts = formula.of.toSorted((a, b) => stringsOf(a).length - stringsOf(b).length);
  let room = size;
  const weakened = parts.map((part, n) => {
    const share = formula.kind === 'and' ? room : Math.floor(room / (parts.length - n));
    const kept = weaken(part, share, depth - 1);
    room -= stringsOf(kept).length;
    return kept;
  });
  return formula.kind === 'and' ? and(weakened) : or(weakened);
}
