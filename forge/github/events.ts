/** What the App's deliveries are for. Pure. A payload is read only as far as that needs. */
import * as z from 'zod';
import { type GitHubDelivery, WORKFLOW_EVENTS } from '../../protocol/ci/github.ts';
import { JsonObject, Repository } from '../../protocol/core/names.ts';
import { maybe, Sha, Short } from '../payloads.ts';

/** What most payloads have. It takes any object. */
const Envelope = z.object({
  action: maybe(Short),
  ref: maybe(Short),
  installation: maybe(z.object({ id: z.int() })),
  repository: maybe(z.object({ id: z.int(), full_name: Repository, default_branch: maybe(z.string()) })),
  repositories_added: maybe(z.array(z.object({ full_name: Repository }))),
  repositories_removed: maybe(z.array(z.object({ full_name: Repository }))),
  sender: maybe(z.object({ login: Short })),
});

export interface Opened extends z.infer<typeof Envelope> {
  event: string;
  payload: JsonObject;
}

/** Throws unless the body is a JSON object. */
export function openDelivery({ event, body }: Pick<GitHubDelivery, 'event' | 'body'>): Opened {
  const payload = JsonObject.parse(JSON.parse(body));
  return { ...Envelope.parse(payload), event, payload };
}

type Purpose = 'workflows' | 'button' | 'scan' | 'uninstall' | 'echo';

/** An `echo` is GitHub's report of a check being made or ended: two for every job, and of no use. */
export function purposeOf({ event, action = '' }: { event: string; action?: string }): Purpose | undefined {
  switch (event) {
    case 'check_run':
    case 'check_suite':
      return action === 'rerequested' || action === 'requested_action' ? 'button' : 'echo';
    case 'installation':
      if (action === 'deleted') return 'uninstall';
      return action === 'unsuspend' ? 'scan' : undefined;
    case 'installation_repositories':
    case 'installation_target':
    case 'repository':
      return 'scan';
    default:
      return WORKFLOW_EVENTS.includes(event) ? 'workflows' : undefined;
  }
}

/** The names under `on` that a delivery answers to. */
export function triggersOf(event: string): string[] {
  return event === 'pull_request' ? [event, 'pull_request_target'] : [event];
}

export const Button = z.object({
  check_run: maybe(z.object({ external_id: z.string(), head_sha: Sha })),
  check_suite: maybe(z.object({ id: z.int(), head_sha: Sha })),
  requested_action: maybe(z.object({ identifier: z.string() })),
});
