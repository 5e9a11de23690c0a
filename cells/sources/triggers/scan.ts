/** Reads a repository's default branch, for its schedules and the events that its workflows listen to. */

import * as z from 'zod';
import { NotYetVisible } from '../../../forge/errors.ts';
import type { RepositoryInfo, RepositoryReader } from '../../../forge/forge.ts';
import { SCAN } from '../../../protocol/ci/github-messages.ts';
import type { Link } from '../../../protocol/ci/links.ts';
import { HOUR_MS, MINUTE_MS } from '../../../protocol/core/time.ts';
import { park } from '../../ci/intake/parked.ts';
import type { Cell } from '../../platform/cell.ts';
import { isHostedId } from '../../repositories/hosted/create.ts';
import type { Location } from '../../repositories/links.ts';
import { currentTenant } from '../../tenancy/whereabouts.ts';
import {
  type DefaultBranch,
  forgetRepository,
  type LastPush,
  readDefaultBranch,
  writeDefaultBranch,
} from '../schedules/default-branches.ts';
import type { ForgeContext } from './context.ts';
import { workflowsAt } from './workflows.ts';

/** Each push to the branch brings a scan. This bounds the harm of one that the host never told of. */
const FRESH_MS = HOUR_MS;

/** For this long after an event, the host's API may still show what was there before. */
const LAG_MS = 5 * MINUTE_MS;

/** GitHub runs the schedules of neither, unless somebody enables them in a fork. */
const Unscheduled = z.union([z.object({ archived: z.literal(true) }), z.object({ fork: z.literal(true) })]);

/** A mirror runs no workflows, since its source's host does. */
export function isMirror({ id, payload }: RepositoryInfo): boolean {
  return isHostedId(id) && typeof payload.mirror_url === 'string';
}

type Named = Link & { repository: string };

/** Nothing if the link no longer covers it. With `repositoryId`, one that has taken its name does not count. */
export async function scan(
  context: ForgeContext,
  { repositoryId, ...named }: Named & { repositoryId?: number },
  { push: given, isRecheck = false }: { push?: LastPush; isRecheck?: boolean } = {},
): Promise<(DefaultBranch & { info: RepositoryInfo }) | undefined> {
  const { cell, tenant, forge } = context;
  const startedAt = cell.clock.now();
  const info = await forge.describeCovered(named.repository);
  if (!info || info.id !== (repositoryId ?? info.id)) {
    if (!isRecheck) await queueRecheck(cell, tenant, named);
    const id = repositoryId ?? (await forge.reader(named.repository).describe())?.id;
    if (id !== undefined) await forgetRepository(cell, tenant, id);
    return undefined;
  }

  const [ref, reader] = [`refs/heads/${info.defaultBranch}`, forge.reader(info.name)];
  const [head, known] = await Promise.all([reader.headOf(ref), readDefaultBranch(cell, tenant, info.id)]);
  const [push] = [given, known?.push]
    .flatMap((push) => (push?.ref === ref && startedAt - push.at < LAG_MS ? push : []))
    .sort((a, b) => b.at - a.at);
  const sha = push && (await isBehind(reader, head, push)) ? push.after : head;
  if (forge.lags) {
    // GitHub lets nobody delete a default branch.
    if (!sha && known?.sha) throw new NotYetVisible(`the default branch of ${info.name}`);
    if (!isRecheck && (!head || (given && given.after !== head))) await queueRecheck(cell, tenant, named);
  }

  const workflows = sha ? (await workflowsAt(context, info.name, sha)).parsed : [];
  const scheduled = Unscheduled.safeParse(info.payload).success || isMirror(info) ? [] : workflows;
  const renamed = { ...named, repository: info.name };
  const branch = await writeDefaultBranch(cell, tenant, {
    ...{ place: { ...renamed, repositoryId: info.id }, ref, sha, push, surveyedAt: startedAt },
    events: [...new Set(workflows.flatMap(({ on }) => [...on.keys()]))],
    schedules: scheduled.flatMap(({ file, schedules }) =>
      schedules.map((schedule) => ({ file, ...schedule })),
    ),
  });
  // The other cell's copy may have been taken already.
  if ((await currentTenant(cell, tenant))?.departure)
    await park(cell, 'triggers', { kind: SCAN, tenant, ...renamed });
  return { ...branch, info };
}

/** Events come in any order, so a head that is not the push's may also be a later one. */
async function isBehind(reader: RepositoryReader, head: string | undefined, { before, after }: LastPush) {
  return head !== after && (!head || head === before || (await reader.isAncestor(head, after)));
}

/** Reads the repository once more, when the host's API has had the time to catch up. */
export function queueRecheck(cell: Cell, tenant: string, named: Named): Promise<void> {
  const message = { kind: SCAN, tenant, ...named, recheck: true } as const;
  return cell.queues.send('triggers', [{ message, group: tenant, delaySeconds: LAG_MS / 1000 }]);
}

export async function recentScan(
  context: ForgeContext,
  location: Location,
): Promise<DefaultBranch | undefined> {
  const { cell, tenant } = context;
  const known = await readDefaultBranch(cell, tenant, location.repositoryId);
  return known?.sha && cell.clock.now() - known.surveyedAt < FRESH_MS ? known : scan(context, location);
}
