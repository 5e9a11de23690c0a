/** An event's payload: GitHub's fields by default, under whatever the user gives. */
import { messageOf } from '../../protocol/core/errors.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import type { JsonObject } from '../../protocol/core/names.ts';
import { isObject } from '../../workflow/core/template.ts';
import type { Workflow } from '../../workflow/parse/model.ts';
import { BadInput } from '../core/bad-input.ts';
import { readText } from '../core/read-text.ts';
import { oneLine } from '../display/text.ts';
import { AUTOMATION_PAYLOADS } from './automation-payloads.ts';
import { CODE_PAYLOADS } from './code-payloads.ts';
import { COMMUNITY_PAYLOADS } from './community-payloads.ts';
import { type Facts, repository, user } from './objects.ts';

const PAYLOADS = { ...CODE_PAYLOADS, ...AUTOMATION_PAYLOADS, ...COMMUNITY_PAYLOADS };

/** For the events whose default payload leaves the type to each workflow, where that names none. */
const USUAL_TYPES = new Map(
  Object.entries({
    created: `branch_protection_rule deployment deployment_status discussion discussion_comment label milestone
      project project_card project_column`,
    completed: 'check_run check_suite',
    published: 'registry_package',
    started: 'watch',
    dispatch: 'repository_dispatch',
  }).flatMap(([type, events]) => events.split(/\s+/).map((event) => [event, type])),
);

/** GitHub raises all of these when a release is published. */
const PUBLISHING = ['published', 'released', 'created'];

export async function readPayload(file: string): Promise<JsonObject> {
  const text = await readText(file, LIMITS.requestBytes);
  let payload: unknown;
  try {
    payload = JSON.parse(text);
  } catch (error) {
    throw new BadInput(`${file} is not JSON: ${oneLine(messageOf(error))}`);
  }
  if (!isObject(payload)) throw new BadInput(`${file} must hold a JSON object, as a webhook's body does`);
  return payload;
}

/** `given` is laid over the defaults, key by key. */
export function payloadOf(event: string, facts: Facts, given: JsonObject): JsonObject {
  const defaults = { repository: repository(facts), sender: user(facts.actor), ...PAYLOADS[event]?.(facts) };
  return overlay(defaults, given);
}

/** Adds what depends on the workflow that the event starts, such as the schedule that was due. */
export function payloadFor(workflow: Workflow, event: string, payload: JsonObject): JsonObject {
  const trigger = workflow.on.get(event);
  const usual = USUAL_TYPES.get(event);
  const types = trigger?.types ?? [];
  const followed = { name: trigger?.workflows?.[0] ?? 'CI' };
  const own = {
    ...(usual && { action: types.includes(usual) ? usual : (types[0] ?? usual) }),
    ...(event === 'release' && { action: PUBLISHING.find((type) => types.includes(type)) ?? 'published' }),
    ...(event === 'schedule' && { schedule: workflow.schedules[0]?.cron }),
    ...(event === 'workflow_dispatch' && { workflow: workflow.file }),
    ...(event === 'workflow_run' && { workflow: followed, workflow_run: followed }),
  };
  return overlay(own, payload);
}

function overlay(defaults: JsonObject, given: JsonObject): JsonObject {
  const merged = Object.entries(given).map(([key, value]) => {
    const under = Object.hasOwn(defaults, key) ? defaults[key] : undefined;
    return [key, isObject(under) && isObject(value) ? overlay(under, value) : value];
  });
  return { ...defaults, ...Object.fromEntries(merged) };
}
