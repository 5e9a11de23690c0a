/** Makes of something that happened on GitHub the event that intake would be sent by a client that had all the facts. */
import pMap from 'p-map';
import * as z from 'zod';
import { NotYetVisible } from '../../forge/errors.ts';
import type { ForgeRepository } from '../../forge/forge.ts';
import { strangersOf, subjectOf, withHead, workflowPayload } from '../../forge/github/events.ts';
import { originOf } from '../../forge/origin.ts';
import type { Processed } from '../../protocol/events.ts';
import type { JsonObject, Strings } from '../../protocol/names.ts';
import { DEFAULT_TYPES } from '../../workflow/events.ts';
import { payloadText } from '../../workflow/github-context.ts';
import type { Workflow } from '../../workflow/model.ts';
import { fullBudget, matchTrigger, skipRequest, type TriggerEvent } from '../../workflow/trigger.ts';
import type { Cell } from '../cell.ts';
import { AcceptedEvent } from '../intake/events.ts';
import type { Compute } from '../turns.ts';
import type { Place } from './cause.ts';
import {
  changedFiles,
  GRACE_POLLS,
  type Located,
  locate,
  namedCommit,
  type Obstacle,
  resolveRef,
  type Target,
} from './commits.ts';
import { forgeOf } from './forge.ts';
import { recentSurvey, survey } from './survey.ts';
import { unlessBroken, withCalled, workflowsAt } from './workflows.ts';

interface Occasion {
  id: string;
  receivedAt: number;
  place: Place;
  event: string;
  payload: JsonObject;
  actor: string;
  /** The one workflow that it is meant for. */
  file?: string;
  inputs?: Strings;
  chain?: number;
  /** Its runs wait for a maintainer, whoever wrote the change. */
  needsApproval?: boolean;
  /** How often a delivery has been put off to wait for GitHub. Nothing else waits. */
  polls?: number;
}

/** A runner gets it in one reply of a function, with the workflows. */
const PAYLOAD_CHARACTERS = 2 << 20;

const OfPrivateRepository = z.object({ repository: z.object({ private: z.literal(true) }) });

/** An event for intake, the receipt of one that no workflow matches, or why none could be tried. */
export type Prepared = AcceptedEvent | Processed | Obstacle;

export async function prepare(
  cell: Cell,
  tenant: string,
  occasion: Occasion,
  compute: Compute,
): Promise<Prepared> {
  const target = await targetOf(cell, tenant, occasion, compute);
  return 'reason' in target ? target : prepareAt(cell, occasion, target, compute);
}

async function targetOf(
  cell: Cell,
  tenant: string,
  { place, event, payload, polls }: Occasion,
  compute: Compute,
): Promise<Located> {
  const repository = (await forgeOf(cell)).repository(place.installation, place.repository);
  const subject = subjectOf(event, payload);
  if (subject.kind !== 'default-branch') return locate(repository, subject, polls);
  const known = await recentSurvey(cell, tenant, place, compute);
  if (!known) throw new NotYetVisible(`${place.repository} in its installation`);
  if (!known.events.includes(event)) return { reason: `no workflow of the default branch runs on ${event}` };
  const head = await resolveRef(repository, known.ref);
  if ('sha' in head && head.sha === known.sha) return { ...head, pull: subject.pull };
  // Only a commit that a survey has seen may run, since a survey makes sure that the repository is still the tenant's.
  const { ref, sha } = (await survey(cell, tenant, place, compute)) ?? {};
  if (!ref || !sha) throw new NotYetVisible(`the default branch of ${place.repository}`);
  return { ref, sha, pull: subject.pull };
}

export async function prepareAt(
  cell: Cell,
  occasion: Occasion,
  target: Target,
  compute: Compute,
): Promise<Prepared> {
  const { id, receivedAt, place, event, actor, file: only, inputs, chain, polls = GRACE_POLLS } = occasion;
  const { ref, sha, pull, laterHead } = target;
  const sent = workflowPayload(event, occasion.payload);
  const payload = pull && laterHead ? withHead(sent, pull.head.sha) : sent;
  if (JSON.stringify(payload).length > PAYLOAD_CHARACTERS)
    return { reason: `its payload is over the limit of ${PAYLOAD_CHARACTERS} characters` };

  const forge = await forgeOf(cell);
  const repository = forge.repository(place.installation, place.repository);
  const found = await workflowsAt(cell, place, sha, compute);
  const tried = found.parsed.filter(({ file }) => file === (only ?? file));
  const asked: TriggerEvent = { event, payload, ref, ignoreFilters: false };
  const broken = found.broken.filter((file) => file === only || bringsCode(asked));
  // What costs a call is asked for only if the answer can matter. Intake has the last word.
  const matching = (event: TriggerEvent) => compute(() => matchAll(tried, event));
  let matches = matching(asked);
  if (event === 'pull_request' && pull && matches.starting.length + broken.length > 0)
    asked.headMessage = (await namedCommit(repository, pull.head.sha)).message;
  if (skipRequest(asked)) {
    matches = matching(asked);
  } else if (matches.starting.some(({ on }) => on.get(event)?.paths)) {
    const files = await changedFiles(repository, target, occasion.payload);
    const filtered = matching({ ...asked, changedFiles: files });
    // Like a diff that cannot be listed, one that costs too much to match passes the filters.
    if (filtered.affordable) [matches, asked.changedFiles] = [filtered, files];
  }
  const { starting, passedOver } = matches;
  const reported = skipRequest(asked) ? [] : broken;

  if (starting.length + reported.length === 0) {
    if (passedOver.length > 0) return { state: 'processed', runs: [], passedOver };
    return { reason: `${ref} has no workflow${only ? ` ${only}` : ''} to run` };
  }

  const isPrivate = OfPrivateRepository.safeParse(payload).success;
  const { files, unknownRef } = await withCalled(cell, { ...place, isPrivate }, found, starting, compute);
  if (unknownRef && polls < GRACE_POLLS)
    return { reason: `a workflow calls ${unknownRef}, which was not found`, polls: GRACE_POLLS };
  const prepared = AcceptedEvent.safeParse({
    ...{ ...asked, id, receivedAt, sha, actor, inputs },
    repository: place.repository,
    files,
    workflows: [...tried.map(({ file }) => file), ...reported],
    vouched: true,
    fromForge: {
      link: {
        installation: place.installation,
        repositoryId: place.repositoryId,
        headSha: pull?.head.sha ?? sha,
        chain,
      },
      addresses: forge.addresses,
      needsApproval: occasion.needsApproval || (await needsApproval(repository, occasion, target)),
      tooLarge: found.tooLarge,
    },
  } satisfies z.input<typeof AcceptedEvent>);
  return prepared.data ?? { reason: z.prettifyError(prepared.error).slice(0, 1000) };
}

/** One whose filters cannot be tried counts as starting, so that intake says what is wrong with it. */
function matchAll(workflows: Workflow[], event: TriggerEvent) {
  const budget = fullBudget();
  const starting: Workflow[] = [];
  const passedOver: Processed['passedOver'] = [];
  for (const workflow of workflows) {
    const match = unlessBroken(() => matchTrigger(workflow, event, budget));
    if (match?.matched === false)
      passedOver.push({ file: workflow.file, broken: false, reason: match.reason });
    else starting.push(workflow);
  }
  return { starting, passedOver, affordable: budget.steps >= 0 };
}

/** A file that cannot be parsed names no event. It is reported with new commits, and not with every comment. */
function bringsCode({ event, payload }: TriggerEvent): boolean {
  if (event !== 'pull_request') return event === 'push' || event === 'merge_group';
  return DEFAULT_TYPES.get(event)?.includes(payloadText(payload, 'action') ?? '') ?? false;
}

async function needsApproval(
  repository: ForgeRepository,
  { place, event, payload, actor }: Occasion,
  { pull, laterHead }: Target,
): Promise<boolean> {
  const { fork, restricted } = originOf(place.repository, event, payload);
  if (!pull || pull.merged || !fork || !restricted) return false;
  // The event does not say who pushed that.
  if (laterHead) return true;
  return (await pMap(strangersOf(pull, actor), (user) => mayWrite(repository, user))).includes(false);
}

export async function mayWrite(repository: ForgeRepository, user: string): Promise<boolean> {
  return ['admin', 'write'].includes(await repository.permissionOf(user));
}
