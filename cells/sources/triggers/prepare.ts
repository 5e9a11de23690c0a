/** Makes of something that happened on a host the event that intake would be sent by a client that had all the facts. */
import pMap from 'p-map';
import * as z from 'zod';
import { NotYetVisible } from '../../../forge/errors.ts';
import type { RepositoryReader } from '../../../forge/forge.ts';
import { originOf } from '../../../forge/origin.ts';
import { subjectOf, untrustedUsers, withHead, workflowPayload } from '../../../forge/payloads.ts';
import type { Processed } from '../../../protocol/ci/events.ts';
import type { JsonObject, Strings } from '../../../protocol/core/names.ts';
import { DEFAULT_TYPES } from '../../../workflow/parse/events.ts';
import type { Workflow } from '../../../workflow/parse/model.ts';
import { payloadText } from '../../../workflow/plan/github-context.ts';
import { fullBudget, matchTrigger, skipRequest, type TriggerEvent } from '../../../workflow/plan/trigger.ts';
import { AcceptedEvent } from '../../ci/intake/events.ts';
import type { Location } from '../../repositories/links.ts';
import {
  changedFiles,
  GRACE_POLLS,
  type Located,
  locate,
  type NotStarted,
  namedCommit,
  resolveRef,
  type Target,
} from './commits.ts';
import type { ForgeContext } from './context.ts';
import { recentScan, scan } from './scan.ts';
import { unlessBroken, withCalled, workflowsAt } from './workflows.ts';

export interface SourceEvent {
  id: string;
  receivedAt: number;
  location: Location;
  event: string;
  payload: JsonObject;
  actor: string;
  /** The one workflow that it is meant for. */
  file?: string;
  /** Picks those that it is meant for. */
  only?(workflow: Workflow): boolean;
  inputs?: Strings;
  chain?: number;
  /** Whether its runs wait for a maintainer, where that is settled without asking the host who wrote the change. */
  needsApproval?: boolean;
  /** How often a delivery has been put off to wait for the host. Nothing else waits. */
  polls?: number;
}

/** A runner gets it in one reply of a function, with the workflows. */
const PAYLOAD_CHARACTERS = 2 << 20;

const OfPrivateRepository = z.object({ repository: z.object({ private: z.literal(true) }) });

/** An event for intake, the receipt of one that no workflow matches, or why none could be tried. */
export type Prepared = AcceptedEvent | Processed | NotStarted;

export async function prepare(context: ForgeContext, source: SourceEvent): Promise<Prepared> {
  const target = await targetOf(context, source);
  return 'reason' in target ? target : prepareAt(context, source, target);
}

async function targetOf(
  context: ForgeContext,
  { location, event, payload, polls }: SourceEvent,
): Promise<Located> {
  const repository = context.forge.reader(location.repository);
  const subject = subjectOf(event, payload);
  if (subject.kind !== 'default-branch') return locate(repository, subject, polls);
  const known = await recentScan(context, location);
  if (!known) throw new NotYetVisible(`${location.repository} in its installation`);
  if (!known.events.includes(event)) return { reason: `no workflow of the default branch runs on ${event}` };
  const head = await resolveRef(repository, known.ref);
  if ('sha' in head && head.sha === known.sha) return { ...head, pull: subject.pull };
  // Only a commit that a scan has seen may run, since a scan makes sure that the repository is still the tenant's.
  const { ref, sha } = (await scan(context, location)) ?? {};
  if (!ref || !sha) throw new NotYetVisible(`the default branch of ${location.repository}`);
  return { ref, sha, pull: subject.pull };
}

export async function prepareAt(
  context: ForgeContext,
  source: SourceEvent,
  target: Target,
): Promise<Prepared> {
  const { forge, compute } = context;
  const { id, receivedAt, location, event, actor, file: named, inputs, chain, polls = GRACE_POLLS } = source;
  const { ref, sha, pull, laterHead } = target;
  const sent = workflowPayload(event, source.payload);
  const payload = pull && laterHead ? withHead(sent, pull.head.sha) : sent;
  if (JSON.stringify(payload).length > PAYLOAD_CHARACTERS)
    return { reason: `its payload is over the limit of ${PAYLOAD_CHARACTERS} characters` };

  const { repository: name, ...link } = location;
  const repository = forge.reader(name);
  const found = await workflowsAt(context, name, sha);
  const tried = found.parsed.filter(
    (each) => each.file === (named ?? each.file) && (source.only?.(each) ?? true),
  );
  const asked: TriggerEvent = { event, payload, ref, ignoreFilters: false };
  // A file that cannot be parsed names no event. It is reported with new commits, and not with every comment.
  const broken = found.broken.filter((file) => file === named || hasNewCommits(source));
  // What costs a call is asked for only if the answer can matter. Intake has the last word.
  const matching = (event: TriggerEvent) => compute(() => matchAll(tried, event));
  let matches = matching(asked);
  if (event === 'pull_request' && pull && matches.starting.length + broken.length > 0)
    asked.headMessage = (await namedCommit(repository, pull.head.sha)).message;
  if (skipRequest(asked)) {
    matches = matching(asked);
  } else if (matches.starting.some(({ on }) => on.get(event)?.paths)) {
    const files = await changedFiles(repository, target, source.payload);
    const filtered = matching({ ...asked, changedFiles: files });
    // Like a diff that cannot be listed, one that costs too much to match passes the filters.
    if (filtered.affordable) [matches, asked.changedFiles] = [filtered, files];
  }
  const { starting, passedOver } = matches;
  const reported = skipRequest(asked) ? [] : broken;

  if (starting.length + reported.length === 0) {
    if (passedOver.length > 0) return { state: 'processed', runs: [], passedOver };
    return { reason: `${ref} has no workflow${named ? ` ${named}` : ''} to run` };
  }

  const isPrivate = OfPrivateRepository.safeParse(payload).success;
  const { restricted } = originOf(name, event, payload);
  const { files, unknownRef } = await withCalled(context, found, starting, {
    private: isPrivate,
    restricted,
  });
  if (unknownRef && polls < GRACE_POLLS)
    return { reason: `a workflow calls ${unknownRef}, which was not found`, polls: GRACE_POLLS };
  const prepared = AcceptedEvent.safeParse({
    ...{ ...asked, id, receivedAt, sha, actor, inputs },
    repository: name,
    ...forge.identity,
    files,
    workflows: [...tried.map(({ file }) => file), ...reported],
    vouched: true,
    fromForge: {
      link: { ...link, headSha: pull?.head.sha ?? sha, chain },
      addresses: forge.addresses,
      needsApproval: source.needsApproval ?? (await needsApproval(repository, source, target)),
      refProtected: forge.isProtected?.(ref),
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

export function hasNewCommits({ event, payload }: SourceEvent): boolean {
  if (event !== 'pull_request') return event === 'push' || event === 'merge_group';
  return DEFAULT_TYPES.get(event)?.includes(payloadText(payload, 'action') ?? '') ?? false;
}

async function needsApproval(
  repository: RepositoryReader,
  { location, event, payload, actor }: SourceEvent,
  { pull, laterHead }: Target,
): Promise<boolean> {
  const { fork, restricted } = originOf(location.repository, event, payload);
  if (!pull || pull.merged || !fork || !restricted) return false;
  // The event does not say who pushed that.
  if (laterHead) return true;
  return (await pMap(untrustedUsers(pull, actor), (user) => mayWrite(repository, user))).includes(false);
}

export async function mayWrite(repository: RepositoryReader, user: string): Promise<boolean> {
  return ['admin', 'write'].includes(await repository.permissionOf(user));
}
