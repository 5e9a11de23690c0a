import type { Cell } from '../../platform/cell.ts';
import { listHosted } from '../../repositories/hosted/catalog.ts';

/** For a tenant that has moved here. The old cell may have had pushes whose messages it could no longer act on. */
export async function wakePulls(cell: Cell, tenant: string): Promise<void> {
  const envelopes = (await listHosted(cell, tenant)).map(({ id: repositoryId }) => ({
    message: { kind: 'arrived', tenant, repositoryId } as const,
    group: tenant,
  }));
  await cell.queues.send('pulls', envelopes);
}
