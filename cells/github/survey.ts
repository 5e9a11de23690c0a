/** Reads a repository's default branch, for its schedules and the events that its workflows listen to. */
import * as z from 'zod';
import type { RepositoryInfo } from '../../forge/forge.ts';
import { HOUR_MS } from '../../protocol/time.ts';
import type { Cell } from '../cell.ts';
import { forgetRepository, readSurvey, type Surveyed, writeSurvey } from '../cron/repositories.ts';
import { park } from '../moves/parked.ts';
import { currentTenant } from '../moves/whereabouts.ts';
import type { Compute } from '../turns.ts';
import type { Place } from './cause.ts';
import { forgeOf } from './forge.ts';
import { workflowsAt } from './workflows.ts';

/** Each push to the branch brings a survey. This bounds the harm of one that GitHub never told of. */
const FRESH_MS = HOUR_MS;

/** GitHub runs the schedules of neither, unless somebody enables them in a fork. */
const Dormant = z.union([z.object({ archived: z.literal(true) }), z.object({ fork: z.literal(true) })]);

interface Survey extends Surveyed {
  info: RepositoryInfo;
}

/** Nothing if the installation no longer has it. With `repositoryId`, one that has taken its name does not count. */
export async function survey(
  cell: Cell,
  tenant: string,
  { installation, repository, repositoryId }: Omit<Place, 'repositoryId'> & Partial<Place>,
  compute: Compute,
): Promise<Survey | undefined> {
  const surveyedAt = cell.clock.now();
  const forge = await forgeOf(cell);
  const info = await forge.repository(installation, repository).describe();
  // Any installation can read a public repository, also one that has been taken from it or given away.
  const kept = info && (info.private || (await forge.installationOf(info.name)) === installation);
  const id = repositoryId ?? info?.id;
  if (!kept || info.id !== id) {
    if (id !== undefined) await forgetRepository(cell, tenant, id);
    return undefined;
  }

  const place = { installation, repository: info.name, repositoryId: info.id };
  const ref = `refs/heads/${info.defaultBranch}`;
  const sha = await forge.repository(installation, info.name).headOf(ref);
  const workflows = sha ? (await workflowsAt(cell, place, sha, compute)).parsed : [];
  const scheduled = Dormant.safeParse(info.payload).success ? [] : workflows;
  const surveyed = await writeSurvey(cell, tenant, {
    ...{ place, ref, sha, surveyedAt },
    events: [...new Set(workflows.flatMap(({ on }) => [...on.keys()]))],
    schedules: scheduled.flatMap(({ file, schedules }) =>
      schedules.map((schedule) => ({ file, ...schedule })),
    ),
  });
  // The other cell's copy may have been taken already.
  if ((await currentTenant(cell, tenant))?.departure)
    await park(cell, 'triggers', { kind: 'survey', tenant, installation, repository: info.name });
  return { ...surveyed, info };
}

export async function recentSurvey(
  cell: Cell,
  tenant: string,
  place: Place,
  compute: Compute,
): Promise<Surveyed | undefined> {
  const known = await readSurvey(cell, tenant, place.repositoryId);
  return known && cell.clock.now() - known.surveyedAt < FRESH_MS
    ? known
    : survey(cell, tenant, place, compute);
}

export async function surveyAll(cell: Cell, tenant: string, installation: number): Promise<void> {
  const repositories = await (await forgeOf(cell)).repositories(installation);
  await queueSurveys(
    cell,
    tenant,
    installation,
    repositories.map(({ name }) => name),
  );
}

/** Spread out, so that an installation of thousands leaves its pushes some of its rate limit. */
export function queueSurveys(
  cell: Cell,
  tenant: string,
  installation: number,
  names: string[],
): Promise<void> {
  return cell.queues.send(
    'triggers',
    names.map((repository, n) => ({
      message: { kind: 'survey', tenant, installation, repository, notBefore: cell.clock.now() + spread(n) },
      group: tenant,
    })),
  );
}

/** The first hundred at once, and then 360 an hour. */
function spread(n: number): number {
  return Math.max(0, n - 100) * 10_000;
}
