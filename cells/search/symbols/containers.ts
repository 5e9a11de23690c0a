/** Which class, or the like, each definition lies in. Pure. */

/** A named part of a file, by its offsets. */
export interface Scope {
  name: string;
  start: number;
  end: number;
}

/** Gives the innermost scope around an offset, for offsets in rising order. Scopes nest, so one pass is enough. */
export function containerFinder(scopes: Scope[]): (offset: number) => string | undefined {
  const ahead = scopes.toSorted((a, b) => b.start - a.start);
  const open: Scope[] = [];
  return (offset) => {
    for (let next = ahead.at(-1); next && next.start <= offset; next = ahead.at(-1)) {
      open.push(next);
      ahead.pop();
    }
    while ((open.at(-1)?.end ?? Infinity) <= offset) open.pop();
    return open.at(-1)?.name;
  };
}
