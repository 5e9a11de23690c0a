/**
 * The consumer that reads GitHub and feeds intake. A task that has to wait, for GitHub, the table or its turn, goes
 * back on the queue as a new message. After a day of that it is a dead letter, which an operator can send again.
 */
import { ForgeRefused, ForgeUnavailable, RateLimited } from '../../forge/errors.ts';
import { ApiError } from '../../protocol/errors.ts';
import type { TriggerMessage } from '../../protocol/github-messages.ts';
import { DAY_MS } from '../../protocol/time.ts';
import type { Cell } from '../cell.ts';
import { chance } from '../ids.ts';
import {
  admitEvent,
  findEvent,
  fulfilEvent,
  queueEvent,
  readReceipt,
  writeReceipt,
} from '../intake/events.ts';
import { handleOrPark, park } from '../moves/parked.ts';
import { livesHere } from '../moves/passage.ts';
import { currentTenant } from '../moves/whereabouts.ts';
import { setMessageAside } from '../store/dead-letters.ts';
import { TableUnavailable } from '../store/errors.ts';
import { MAX_DELAY_SECONDS } from '../store/queues.ts';
import { isGone, whyHeld } from '../tenants/standing.ts';
import type { Tenant } from '../tenants/tenants.ts';
import { type Compute, NoTurn } from '../turns.ts';
import { pressButton } from './buttons.ts';
import { isGranted } from './installations.ts';
import { prepareAwaited, prepareFollower } from './occasions.ts';
import type { Prepared } from './prepare.ts';
import { survey, surveyAll } from './survey.ts';

const DEADLINE_MS = DAY_MS;
const LONGEST_PAUSE_MS = 5 * 60_000;

export async function handleTrigger(cell: Cell, message: TriggerMessage, compute: Compute): Promise<void> {
  const notBefore = message.kind === 'survey' ? (message.notBefore ?? 0) : 0;
  if (cell.clock.now() < notBefore) return resend(cell, message, notBefore - cell.clock.now());
  try {
    await handleOrPark(cell, 'triggers', [message], () => perform(cell, message, compute));
  } catch (error) {
    if (error instanceof Error && passes(error)) await putOff(cell, message, error);
    else if (error instanceof ForgeRefused)
      cell.log.warn('GitHub refused', { task: message, error: error.message });
    else throw error;
  }
}

/** A 401, or an `ApiError`, is a cell that has yet to get the App's newest key. The latter may also be a move. */
function passes(error: Error): boolean {
  if (error instanceof ForgeRefused) return error.status === 401;
  return [ForgeUnavailable, TableUnavailable, ApiError, NoTurn].some((kind) => error instanceof kind);
}

async function perform(cell: Cell, message: TriggerMessage, compute: Compute): Promise<void> {
  const tenant = await currentTenant(cell, message.tenant);
  if (!tenant || isGone(tenant)) return;
  const { name } = tenant;
  switch (message.kind) {
    case 'event':
      return fulfil(cell, tenant, message, compute);
    case 'run-changed': {
      const event = whyHeld(tenant) ? undefined : await prepareFollower(cell, message, compute);
      if (event) await (livesHere(tenant) ? admitEvent(cell, name, event) : park(cell, 'triggers', message));
      return;
    }
    case 'button':
      if ((await pressButton(cell, name, message.delivery)) === 'later')
        await park(cell, 'triggers', message);
      return;
    case 'survey': {
      const { installation, repository } = message;
      if (!(await isGranted(cell, name, installation))) return;
      await (repository
        ? survey(cell, name, { installation, repository }, compute)
        : surveyAll(cell, name, installation));
    }
  }
}

async function fulfil(
  cell: Cell,
  tenant: Tenant,
  message: Extract<TriggerMessage, { kind: 'event' }>,
  compute: Compute,
): Promise<void> {
  const { tenant: name, event: id, polls = 0 } = message;
  const [event, receipt] = await Promise.all([findEvent(cell, name, id), readReceipt(cell, name, id)]);
  if (!event || 'cededTo' in event || receipt?.state === 'processed') return;
  // An earlier try may have stopped short of the queue.
  if (!('cause' in event)) return queueEvent(cell, name, event);

  const waits = (reason: string) => writeReceipt(cell, name, id, { state: 'waiting', reason });
  const refusal = async (error: Error): Promise<Prepared> => {
    if (error instanceof ForgeRefused && !passes(error)) return { reason: error.message };
    if (passes(error) && !(error instanceof TableUnavailable)) await waits(error.message);
    throw error;
  };
  const held = whyHeld(tenant);
  const prepared: Prepared = held
    ? { reason: held }
    : await prepareAwaited(cell, name, event, polls, compute).catch(refusal);
  if ('id' in prepared) return fulfilEvent(cell, name, prepared);
  if ('state' in prepared) return writeReceipt(cell, name, id, prepared);
  const { reason } = prepared;
  if (polls >= (prepared.polls ?? 0))
    return writeReceipt(cell, name, id, { state: 'processed', runs: [], passedOver: [], reason });
  await waits(reason);
  await resend(cell, { ...message, polls: polls + 1 }, Math.min(1000 * 2 ** polls, LONGEST_PAUSE_MS));
}

/** Each pause is about half of the wait so far, and spread out, so that what waited together does not return together. */
async function putOff(cell: Cell, message: TriggerMessage, error: Error): Promise<void> {
  const now = cell.clock.now();
  const { since = now, ...task } = message;
  if (now - since > DEADLINE_MS) return setMessageAside(cell, 'triggers', JSON.stringify(task), error);
  const pauseMs = Math.min((now - since) / 2, LONGEST_PAUSE_MS) * (0.5 + chance(cell.random));
  cell.log.info('trigger put off', { task, error: error.message });
  cell.metrics?.addMetric('DeferredTriggers', 'Count', 1);
  await resend(cell, { ...task, since }, pauseMs + (error instanceof RateLimited ? error.retryAt - now : 0));
}

function resend(cell: Cell, message: TriggerMessage, waitMs: number): Promise<void> {
  const delaySeconds = Math.min(Math.max(1, Math.ceil(waitMs / 1000)), MAX_DELAY_SECONDS);
  return cell.queues.send('triggers', [{ message, group: message.tenant, delaySeconds }]);
}
