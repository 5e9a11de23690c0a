/** The rules that protect a hosted repository's branches and tags. docs/protection.md says what each means. */
import { uniq } from 'es-toolkit';
import * as z from 'zod';

export const Rules = z.object({
  /** From people who may write, for the pull request's present head. */
  approvals: z.int(),
  /** By name. */
  checks: z.array(z.string()),
  /** Changes land through the merge queue. */
  queue: z.boolean(),
  /** Each changed file that has owners needs the approval of one. */
  codeOwners: z.boolean(),
});
export type Rules = z.infer<typeof Rules>;

export const Protection = Rules.extend({
  /** Of whole refs, such as `refs/heads/release/*`. `*` stands for anything but a slash, and `**` for anything. */
  pattern: z.string(),
});
export type Protection = z.infer<typeof Protection>;

/** The push option with which an admin asks to bypass the rules. */
export const BYPASS = 'bypass';

/** The strictest of all that apply to it. Nothing if it is not protected. */
export function rulesFor(
  { protections = [] }: { protections?: Protection[] },
  ref: string,
): Rules | undefined {
  const applying = protections.filter(({ pattern }) => matches(pattern, ref));
  if (applying.length === 0) return undefined;
  return {
    approvals: Math.max(...applying.map(({ approvals }) => approvals)),
    checks: uniq(applying.flatMap(({ checks }) => checks)),
    queue: applying.some(({ queue }) => queue),
    codeOwners: applying.some(({ codeOwners }) => codeOwners),
  };
}

/** It follows all the places that the pattern can have reached at once, so it never backtracks. */
function matches(pattern: string, ref: string): boolean {
  let reached = [0];
  for (const [part] of pattern.matchAll(/\*+|[^*]+/g)) {
    if (part.startsWith('*')) reached = afterWildcard(reached, ref, part.length > 1);
    else reached = reached.filter((at) => ref.startsWith(part, at)).map((at) => at + part.length);
    if (reached.length === 0) return false;
  }
  return reached.includes(ref.length);
}

function afterWildcard(starts: number[], ref: string, crossesSlashes: boolean): number[] {
  const reached: number[] = [];
  for (const start of starts) {
    if (start <= (reached.at(-1) ?? -1)) continue;
    const slash = crossesSlashes ? -1 : ref.indexOf('/', start);
    for (let at = start; at <= (slash < 0 ? ref.length : slash); at++) reached.push(at);
  }
  return reached;
}
