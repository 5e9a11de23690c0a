/** What a delivery, a tick of a schedule, and a change of a run each are to workflows. */
import { openDelivery, Push } from '../../forge/github/events.ts';
import type { RunChanged } from '../../protocol/announcements.ts';
import { GITHUB_EVENT_PREFIX } from '../../protocol/events.ts';
import { JsonObject, splitRunId } from '../../protocol/names.ts';
import { DEFAULT_TYPES } from '../../workflow/events.ts';
import { payloadText } from '../../workflow/github-context.ts';
import { workflowRunPayload } from '../announcements/payloads.ts';
import type { Cell } from '../cell.ts';
import { derivedId } from '../ids.ts';
import type { AcceptedEvent, AwaitedEvent } from '../intake/events.ts';
import { readRun } from '../runs/store.ts';
import { Corrupt } from '../store/errors.ts';
import type { Compute } from '../turns.ts';
import { getApp } from './app.ts';
import type { Cause } from './cause.ts';
import { findDelivery } from './deliveries.ts';
import { isGranted } from './installations.ts';
import { type Prepared, prepare } from './prepare.ts';
import { recentSurvey, survey } from './survey.ts';

type Awaiting<Kind> = Omit<AwaitedEvent, 'cause'> & Extract<Cause, { kind: Kind }>;

/** A job asks for these on purpose. Whatever else its token causes starts nothing by itself, or a job that pushes would loop. */
const DELIBERATE = ['workflow_dispatch', 'repository_dispatch'];
/** As on GitHub. */
const LONGEST_CHAIN = 3;
const UNLINKED = { reason: 'its installation is no longer linked to this tenant' };

export function prepareAwaited(
  cell: Cell,
  tenant: string,
  { cause, ...awaited }: AwaitedEvent,
  polls: number,
  compute: Compute,
): Promise<Prepared> {
  return cause.kind === 'tick'
    ? prepareTick(cell, tenant, { ...awaited, ...cause }, compute)
    : prepareDelivery(cell, tenant, { ...awaited, ...cause }, polls, compute);
}

async function prepareDelivery(
  cell: Cell,
  tenant: string,
  awaited: Awaiting<'delivery'>,
  polls: number,
  compute: Compute,
): Promise<Prepared> {
  const { id, receivedAt, event } = awaited;
  const delivery = await findDelivery(cell, tenant, awaited.delivery);
  const {
    installation,
    repository,
    sender,
    action = '',
    payload = {},
  } = delivery ? openDelivery(delivery) : {};
  if (!installation || !repository) throw new Corrupt(`delivery ${awaited.delivery}`);
  if (!(await isGranted(cell, tenant, installation.id))) return UNLINKED;
  const place = {
    installation: installation.id,
    repositoryId: repository.id,
    repository: repository.full_name,
  };
  // First, so that a workflow which follows this push's runs is known when they begin.
  const push = event === 'push' ? Push.safeParse(payload).data : undefined;
  if (push && !push.deleted && push.ref === `refs/heads/${repository.default_branch}`) {
    const { ref, before, after } = push;
    await survey(cell, tenant, place, compute, { push: { ref, before, after, at: receivedAt } });
  }

  const actor = sender?.login ?? 'ghost';
  const byJob = actor === (await botOf(cell));
  // As on GitHub, a job's pull request is tested once a maintainer agrees, which also keeps it from looping.
  const needsApproval = byJob && event === 'pull_request' && DEFAULT_TYPES.get(event)?.includes(action);
  if (byJob && !needsApproval && !DELIBERATE.includes(event))
    return { reason: "a job's GITHUB_TOKEN caused it, and that starts no run" };
  const dispatch = event === 'workflow_dispatch' ? dispatchOf(payload) : {};
  return prepare(
    cell,
    tenant,
    { id, receivedAt, place, event, payload, actor, needsApproval, polls, ...dispatch },
    compute,
  );
}

function dispatchOf(payload: JsonObject) {
  const inputs = Object.entries(JsonObject.safeParse(payload.inputs).data ?? {});
  return {
    file: payloadText(payload, 'workflow') ?? '',
    inputs: Object.fromEntries(inputs.map(([name, value]) => [name, String(value ?? '')])),
  };
}

async function prepareTick(
  cell: Cell,
  tenant: string,
  awaited: Awaiting<'tick'>,
  compute: Compute,
): Promise<Prepared> {
  const { id, receivedAt, file, cron } = awaited;
  if (!(await isGranted(cell, tenant, awaited.place.installation))) return UNLINKED;
  const found = await survey(cell, tenant, awaited.place, compute);
  if (!found) return { reason: `GitHub does not show ${awaited.place.repository} in its installation` };
  if (!found.timers.some((timer) => timer.file === file && timer.cron === cron))
    return { reason: 'the default branch no longer has that schedule' };
  const { place, info } = found;
  const payload = { schedule: cron, workflow: file, repository: info.payload };
  return prepare(
    cell,
    tenant,
    {
      id,
      receivedAt,
      place,
      event: 'schedule',
      payload,
      actor: await botOf(cell),
      file,
    },
    compute,
  );
}

/** Nothing if no workflow follows that change of the run. */
export async function prepareFollower(
  cell: Cell,
  change: RunChanged,
  compute: Compute,
): Promise<AcceptedEvent | undefined> {
  const { tenant, run: id, action } = change;
  const run =
    action === 'requested' && splitRunId(id).attempt > 1 ? undefined : await readRun(cell, tenant, id);
  if (!run?.forge) return undefined;
  const { installation, repositoryId, chain = 0 } = run.forge;
  if (chain >= LONGEST_CHAIN || !(await isGranted(cell, tenant, installation))) return undefined;
  const place = { installation, repositoryId, repository: run.repository };
  if (!(await recentSurvey(cell, tenant, place, compute))?.events.includes('workflow_run')) return undefined;

  const payload = await workflowRunPayload(cell, tenant, id, action);
  const prepared =
    payload &&
    (await prepare(
      cell,
      tenant,
      {
        ...{ place, payload, event: 'workflow_run', chain: chain + 1 },
        id: GITHUB_EVENT_PREFIX + derivedId(26, id, action),
        receivedAt: cell.clock.now(),
        actor: run.actor ?? (await botOf(cell)),
      },
      compute,
    ));
  return prepared && 'id' in prepared ? prepared : undefined;
}

async function botOf(cell: Cell): Promise<string> {
  return `${(await getApp(cell)).slug}[bot]`;
}
