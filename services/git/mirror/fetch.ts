/** Makes a mirror like its source. What arrives is a push, so it passes the same checks and limits, and is announced alike. */
import { Readable } from 'node:stream';
import { EndOfInput } from '../../../cells/git/disk/byte-reader.ts';
import type { GitStore, PushOutcome } from '../../../cells/git/store.ts';
import type { Cell } from '../../../cells/platform/cell.ts';
import { openGuardedClient } from '../../../cells/platform/network/guarded-client.ts';
import { hostedWithId, type RepositoryRecord } from '../../../cells/repositories/hosted/catalog.ts';
import { changeHosted } from '../../../cells/repositories/hosted/change.ts';
import { tellSearch } from '../../../cells/repositories/hosted-admin.ts';
import { credentialOf } from '../../../cells/repositories/mirrors/access.ts';
import type { Mirror } from '../../../cells/repositories/mirrors/store.ts';
import { SKIP_CI } from '../../../protocol/git/events.ts';
import { WAGGLE } from '../../../protocol/git/refs.ts';
import { SourceFailed } from './fetch-protocol.ts';
import { isMirrored, planSync } from './plan.ts';
import { Source } from './source.ts';

export interface SyncContext {
  cell: Cell;
  store: GitStore;
  signal: AbortSignal;
}

export async function fetchMirror(
  { cell, store, signal }: SyncContext,
  mirror: Mirror,
  pushId: string,
): Promise<void> {
  // First. A ref that moves after this, by a later sync or by a push once the mirror has been stopped, is then not moved back.
  const own = await store.readRefs(mirror);
  const repository = await hostedWithId(cell, mirror.tenant, mirror.id);
  if (!repository?.mirrorOf) return;

  await using cleanup = new AsyncDisposableStack();
  const url = repository.mirrorOf;
  const credential = await credentialOf(cell, repository, url, cleanup);
  const source = new Source(
    cleanup.use(openGuardedClient(cell.settings.hooks.allow)),
    { url, credential },
    signal,
  );
  try {
    const advertisement = await source.listRefs(isMirrored, cell.settings.git.refs);
    const { updates, wants, haves, defaultBranch } = planSync(
      own.refs,
      repository.defaultBranch,
      advertisement,
    );
    const chunks = wants.length > 0 ? source.pack(advertisement, wants, haves) : undefined;
    // The push hears of an error while it reads. One after the pack's last byte is of no interest.
    const pack = chunks && Readable.from(chunks, { objectMode: false }).on('error', () => {});
    const outcome =
      updates.length === 0
        ? { results: [] }
        : await store.push(
            // With the source's default branch, so that the former one can be deleted.
            { ...repository, defaultBranch: defaultBranch ?? '' },
            {
              id: pushId,
              pusher: WAGGLE,
              allowance: 'bypass',
              options: [SKIP_CI],
              atomic: true,
              updates,
              pack,
              signal,
            },
          );
    requireAccepted(outcome);
    if (defaultBranch !== undefined) await followDefaultBranch(cell, repository, defaultBranch);
  } catch (error) {
    if (error instanceof EndOfInput) throw new SourceFailed("the source's answer broke off");
    if (!(error instanceof SourceFailed) || !credential) throw error;
    throw new SourceFailed(withoutCredential(error.message, credential));
  }
}

function requireAccepted({ unpackError, results }: PushOutcome): void {
  if (unpackError) throw new SourceFailed(unpackError);
  const refused = results.find(({ refusal }) => refusal && refusal !== 'atomic push failed');
  if (refused) throw new SourceFailed(`${refused.ref}: ${refused.refusal}`);
}

async function followDefaultBranch(
  cell: Cell,
  repository: RepositoryRecord,
  defaultBranch: string,
): Promise<void> {
  if (defaultBranch !== repository.defaultBranch)
    await tellSearch(cell, await changeHosted(cell, repository, { defaultBranch }));
}

/** A source may quote what it was sent, and whoever may read the mirror sees why it failed. */
function withoutCredential(message: string, credential: string): string {
  const password = credential.slice(credential.indexOf(':') + 1);
  return message.replaceAll(Buffer.from(credential).toString('base64'), '***').replaceAll(password, '***');
}
