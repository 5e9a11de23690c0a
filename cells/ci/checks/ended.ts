/** Tells whatever waits to land on a hosted repository that one of a commit's checks has ended. */
import type { CheckMessage } from '../../../protocol/ci/checks.ts';
import { hostedIdOf } from '../../../protocol/ci/links.ts';
import type { Cell } from '../../platform/cell.ts';
import { hostedWithId, type RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { readRun } from '../runs/store.ts';

/** Only a protected branch has checks to wait for. */
export async function sendCheckEnded(cell: Cell, repository: RepositoryRecord, sha: string): Promise<void> {
  const { tenant, id: repositoryId, protections = [] } = repository;
  if (protections.length === 0) return;
  await cell.queues.send('pulls', [
    { message: { kind: 'check-ended', tenant, repositoryId, sha }, group: tenant },
  ]);
}

/** For messages that are all about one check. Required checks are read from the run, so this does not wait for the posting. */
export async function relayEnding(cell: Cell, messages: CheckMessage[]): Promise<void> {
  const ending = messages.find((each) => ('action' in each ? each.action === 'completed' : 'broken' in each));
  if (!cell.config.git || !ending) return;
  const { tenant } = ending;
  const link =
    ending.kind === 'check'
      ? ending.broken?.forge
      : 'run' in ending && (await readRun(cell, tenant, ending.run))?.forge;
  const id = link ? hostedIdOf(link) : undefined;
  const repository = id === undefined ? undefined : await hostedWithId(cell, tenant, id);
  if (link && repository) await sendCheckEnded(cell, repository, link.headSha);
}
