/** Waggle's own routes that list the ref log, and put a ref back to a value from it. */
import { type HistoryItem, listHistory } from '../../../../cells/git/history.ts';
import { contains } from '../../../../cells/git/merge/ancestry.ts';
import { type HistoryPage, HistoryQuery, RestoreOrder } from '../../../../protocol/git/ref-log.ts';
import { NO_OBJECT, type RefUpdate } from '../../../../protocol/git/refs.ts';
import { notFound, unprocessable } from '../core/errors.ts';
import { json } from '../core/replies.ts';
import { type RepositoryCall, reads, repositoryRoute } from '../core/route.ts';
import { changeRef, PUSHES } from '../core/writes.ts';
import type { GitReader } from '../plumbing/reader.ts';

export const refLogRoutes = [
  repositoryRoute(
    'GET /waggle/history',
    { ...reads('contents'), input: HistoryQuery, operation: 'scan' },
    async (query, call) => {
      const ref = query.ref && (await fullNameOf(call, query.ref));
      const { updates, next } = await listHistory(call.context.cell, call.repository, { ...query, ref });
      return json({ updates: updates.map(({ push: _, ...update }) => update), next } satisfies HistoryPage);
    },
  ),

  repositoryRoute('POST /waggle/restore', { ...PUSHES, input: RestoreOrder }, async (order, call) => {
    const ref = await fullNameOf(call, order.ref);
    const restored = await changeRef(call, ref, async (git, before = NO_OBJECT): Promise<RefUpdate> => {
      const after = await (order.to ? earlierValue(call, ref, order.to) : lostValue(call, git, ref));
      if ((await git.readIfAny(['cat-file', '-e', after])) === undefined)
        unprocessable(`${after} has been deleted, since no ref had led to it for too long`);
      return { ref, before, after };
    });
    return json(restored);
  }),
];

/** The latest first. */
async function* updatesOf({ context, repository }: RepositoryCall, ref: string): AsyncGenerator<HistoryItem> {
  let after: string | undefined;
  do {
    context.signal.throwIfAborted();
    const page = await listHistory(context.cell, repository, { ref, after, limit: 20 });
    yield* page.updates;
    after = page.next;
  } while (after !== undefined);
}

async function lastUpdateOf(call: RepositoryCall, ref: string): Promise<HistoryItem | undefined> {
  for await (const update of updatesOf(call, ref)) return update;
  return undefined;
}

/** A short name is that of a branch, or else of a tag, even one that has been deleted. */
async function fullNameOf(call: RepositoryCall, name: string): Promise<string> {
  const candidates = name.startsWith('refs/') ? [name] : [`refs/heads/${name}`, `refs/tags/${name}`];
  const { refs } = await call.context.store.readRefs(call.repository);
  const present = candidates.find((ref) => refs.has(ref));
  if (present) return present;
  for (const ref of candidates) if (await lastUpdateOf(call, ref)) return ref;
  return notFound(`there has never been a branch, a tag or a ref "${name}"`);
}

/** Undoing an ordinary push would itself lose commits, so that takes a value that is named. */
async function lostValue(call: RepositoryCall, git: GitReader, ref: string): Promise<string> {
  const { before = NO_OBJECT, after = NO_OBJECT } = (await lastUpdateOf(call, ref)) ?? {};
  const isBranch = ref.startsWith('refs/heads/');
  if (before === NO_OBJECT || (isBranch && after !== NO_OBJECT && (await contains(git, after, before)))) {
    unprocessable(`the last update of ${ref} lost no commit. Name the value to go back to, from its history`);
  }
  return before;
}

async function earlierValue(call: RepositoryCall, ref: string, start: string): Promise<string> {
  const matches = new Set<string>();
  for await (const { after } of updatesOf(call, ref)) {
    if (after === start && after !== NO_OBJECT) return after;
    if (after.startsWith(start) && after !== NO_OBJECT) matches.add(after);
  }
  const [match, another] = matches;
  if (another) unprocessable(`${start} could be ${match} or ${another}`);
  return match ?? unprocessable(`${ref} has never been at ${start}`);
}
