/** The commands that read a repository's ref log, go back in it, and check what it holds. */
import type { Command } from 'commander';
import { VERIFY_PATH, Verification } from '../../../protocol/git/browse.ts';
import { BYPASS } from '../../../protocol/git/protection.ts';
import { HistoryPage, RestoreOrder } from '../../../protocol/git/ref-log.ts';
import { NO_OBJECT, RefUpdate } from '../../../protocol/git/refs.ts';
import { EXIT, type ExitCode, validated } from '../../core/bad-input.ts';
import { columns, count, moment } from '../../display/text.ts';
import { gitApiOf } from '../../session/git-api.ts';
import { answer, gather, type Paged, type RequestOptions } from '../../session/request.ts';
import { type Exit, paged } from '../options.ts';
import { onRepository } from './catalog.ts';

export function registerHistory(repo: Command, exit: Exit): void {
  paged(onRepository(repo, 'history'), 100)
    .description('list every update of its refs, the latest first')
    .argument('[REF]', 'only those of this branch, tag or full ref')
    .action(history);
  onRepository(repo, 'restore')
    .summary('undo a force-push or a deletion')
    .description(
      'Puts a ref back where it was before a force-push or a deletion of the last 30 days. That is a push of its own, so it can be undone in turn.',
    )
    .argument('<REF>', 'a branch, a tag or a full ref')
    .option(
      '--to <ID>',
      'any value that "repo history" shows for it (default: the one before its last update)',
    )
    .option('--bypass', "as the repository's admin, restore a protected ref. That is audited")
    .action(restore);
  onRepository(repo, 'verify')
    .description('build a fresh copy from storage, and check every object and ref in it')
    .action(async (name: string, options: RequestOptions) => exit(await verify(name, options)));
}

function short(id: string): string {
  return id === NO_OBJECT ? '-' : id.slice(0, 12);
}

async function history(name: string, ref: string | undefined, options: Paged): Promise<void> {
  const api = await gitApiOf(options, name);
  const [updates, next] = await gather<HistoryPage['updates'][number]>(options, async (page) => {
    const { updates, next } = await api.call(
      { method: 'GET', path: '/waggle/history' },
      { ref, ...page },
      HistoryPage,
    );
    return [updates, next];
  });
  const rows = updates.map(({ at, pusher, ref, before, after }) => [
    moment(at),
    pusher.login,
    ref,
    short(before),
    short(after),
  ]);
  answer(options, { updates, next }, [
    ...columns(['PUSHED', 'BY', 'REF', 'BEFORE', 'AFTER'], rows),
    ...(next === undefined ? [] : ['There may be earlier ones: raise --limit']),
  ]);
}

async function restore(
  name: string,
  ref: string,
  options: RequestOptions & { to?: string; bypass?: true },
): Promise<void> {
  const order = validated(RestoreOrder, { ref, to: options.to });
  const api = await gitApiOf(options, name);
  const path = options.bypass ? (`/waggle/restore?${BYPASS}=true` as const) : '/waggle/restore';
  const update = await api.call({ method: 'POST', path }, order, RefUpdate);
  const was = update.before === NO_OBJECT ? 'deleted' : `at ${short(update.before)}`;
  answer(options, update, [`Restored ${update.ref} to ${short(update.after)}. It was ${was}`]);
}

async function verify(name: string, options: RequestOptions): Promise<ExitCode> {
  const api = await gitApiOf(options, name);
  const found = await api.call({ method: 'POST', path: VERIFY_PATH }, {}, Verification);
  const { refs, packs, bytes, problems } = found;
  answer(
    options,
    found,
    problems.length > 0
      ? [`${api.fullName} has ${count(problems.length, 'problem')}:`, ...problems]
      : [
          `${api.fullName} is sound: ${count(refs, 'ref')} and ${count(packs, 'pack')}, in ${count(bytes, 'byte')}`,
        ],
  );
  return problems.length > 0 ? EXIT.failure : EXIT.success;
}
