/** What a push changes, as the ref log, its event and the API all say it. */
import * as z from 'zod';

export const ObjectId = z.string().regex(/^[0-9a-f]{40}$/, 'not a git object id');

/** Git's name for "no object": the old value of a new ref, and the new value of a deleted one. */
export const NO_OBJECT = '0'.repeat(40);

/** Git knows it in every repository. */
export const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';

export const RefUpdate = z.object({ ref: z.string(), before: ObjectId, after: ObjectId });
export type RefUpdate = z.infer<typeof RefUpdate>;

/** Who changed a ref, or posted a status. `login` is what payloads and listings show. */
export const Pusher = z.object({
  kind: z.enum(['user', 'token', 'deploy-key', 'job', 'waggle']),
  id: z.string(),
  login: z.string(),
});
export type Pusher = z.infer<typeof Pusher>;

/** For what the cell does by itself, such as a test merge. */
export const WAGGLE: Pusher = { kind: 'waggle', id: 'waggle', login: 'waggle[bot]' };

/**
 * What a push may do that others may not. With `reserved` it may write the refs of pull requests and of the merge
 * queue. With `merge` it may also move a protected branch, since its caller has judged the rules. With `bypass` no
 * protection holds for it.
 */
export const Allowance = z.enum(['reserved', 'merge', 'bypass']);
export type Allowance = z.infer<typeof Allowance>;

/** What a job's token acts as. It is GitHub's name, since workflows compare `github.actor` with it. */
export const JOB_LOGIN = 'github-actions[bot]';
