/** Reads a repository's default branch, for its schedules and the events that its workflows listen to. */
import * as z from 'zod';
import { NotYetVisible } from '../../forge/errors.ts';
import type { ForgeRepository, RepositoryInfo } from '../../forge/forge.ts';
import { HOUR_MS, MINUTE_MS } from '../../protocol/time.ts';
import type { Cell } from '../cell.ts';
import {
  forgetRepository,
  type LastPush,
  readSurvey,
  type Surveyed,
  writeSurvey,
} from '../cron/repositories.ts';
import { park } from '../moves/parked.ts';
import { currentTenant } from '../moves/whereabouts.ts';
import type { Compute } from '../turns.ts';
import type { Place } from './cause.ts';
import { forgeOf } from './forge.ts';
import { workflowsAt } from './workflows.ts';

/** Each push to the branch brings a survey. This bounds the harm of one that GitHub never told of. */
const FRESH_MS = HOUR_MS;

/** For this long after an event, GitHub's API may still show what was there before. */
const LAG_MS = 5 * MINUTE_MS;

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
  { push: given, isRecheck = false }: { push?: LastPush; isRecheck?: boolean } = {},
): Promise<Survey | undefined> {
  const surveyedAt = cell.clock.now();
  const doubt = async () => {
    if (!isRecheck) await queueRecheck(cell, tenant, installation, repository);
  };
  const forge = await forgeOf(cell);
  const info = await forge.repository(installation, repository).describe();
  // Any installation can read a public repository, also one that has been taken from it or given away.
  const kept = info && (info.private || (await forge.installationOf(info.name)) === installation);
  const id = repositoryId ?? info?.id;
  if (!kept || info.id !== id) {
    await doubt();
    if (id !== undefined) await forgetRepository(cell, tenant, id);
    return undefined;
  }

  const place = { installation, repository: info.name, repositoryId: info.id };
  const ref = `refs/heads/${info.defaultBranch}`;
  const reader = forge.repository(installation, info.name);
  const [head, known] = await Promise.all([reader.headOf(ref), readSurvey(cell, tenant, info.id)]);
  const [push] = [given, known?.push]
    .flatMap((push) => (push?.ref === ref && surveyedAt - push.at < LAG_MS ? push : []))
    .sort((a, b) => b.at - a.at);
  const sha = push && (await isBehind(reader, head, push)) ? push.after : head;
  // A default branch cannot be deleted.
  if (!sha && known?.sha) throw new NotYetVisible(`the default branch of ${info.name}`);
  if (!head || (given && given.after !== head)) await doubt();
  const workflows = sha ? (await workflowsAt(cell, place, sha, compute)).parsed : [];
  const scheduled = Dormant.safeParse(info.payload).success ? [] : workflows;
  const surveyed = await writeSurvey(cell, tenant, {
    ...{ place, ref, sha, push, surveyedAt },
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

/** Deliveries come in any order, so a head that is not the push's may also be a later one. */
async function isBehind(reader: ForgeRepository, head: string | undefined, { before, after }: LastPush) {
  return head !== after && (!head || head === before || (await reader.isAncestor(head, after)));
}

/** Reads the repository once more, when GitHub's API has had the time to catch up. */
export function queueRecheck(cell: Cell, tenant: string, installation: number, repository: string) {
  const message = { kind: 'survey', tenant, installation, repository, recheck: true } as const;
  return cell.queues.send('triggers', [{ message, group: tenant, delaySeconds: LAG_MS / 1000 }]);
}

export async function recentSurvey(
  cell: Cell,
  tenant: string,
  place: Place,
  compute: Compute,
): Promise<Surveyed | undefined> {
  const known = await readSurvey(cell, tenant, place.repositoryId);
  return known?.sha && cell.clock.now() - known.surveyedAt < FRESH_MS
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
