/** The rules that protect a hosted repository's branches and tags. docs/protection.md says what each means. */
import { uniq } from 'es-toolkit';
import * as z from 'zod';
import { wildcard } from '../core/wildcards.ts';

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
  const applying = protections.filter(({ pattern }) => wildcard(pattern)(ref));
  if (applying.length === 0) return undefined;
  return {
    approvals: Math.max(...applying.map(({ approvals }) => approvals)),
    checks: uniq(applying.flatMap(({ checks }) => checks)),
    queue: applying.some(({ queue }) => queue),
    codeOwners: applying.some(({ codeOwners }) => codeOwners),
  };
}
