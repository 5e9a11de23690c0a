/** The rules for an event that a host reports, such as a push or a pull request. */
import { Push } from '../../../forge/payloads.ts';
import { JsonObject } from '../../../protocol/core/names.ts';
import { payloadText } from '../../../workflow/plan/github-context.ts';
import type { NotStarted } from './commits.ts';
import type { ForgeContext } from './context.ts';
import { hasNewCommits, type Prepared, prepare, type SourceEvent } from './prepare.ts';
import { scan } from './scan.ts';

/** A job asks for these on purpose. Whatever else its token causes starts nothing by itself, or a job that pushes would loop. */
const DELIBERATE = ['workflow_dispatch', 'repository_dispatch'];

export async function prepareHostEvent(context: ForgeContext, source: SourceEvent): Promise<Prepared> {
  const { event, payload, location, receivedAt } = source;
  // First, so that a workflow which follows this push's runs is known when they begin.
  const push = event === 'push' ? Push.safeParse(payload).data : undefined;
  if (
    push &&
    !push.deleted &&
    push.ref === `refs/heads/${payloadText(payload, 'repository', 'default_branch')}`
  ) {
    const { ref, before, after } = push;
    await scan(context, location, { push: { ref, before, after, at: receivedAt } });
  }

  const ruling = ruleOnJobs(context, source);
  if ('reason' in ruling) return ruling;
  return prepare(context, {
    ...source,
    ...ruling,
    ...(event === 'workflow_dispatch' && dispatchOf(payload)),
  });
}

/** What becomes of the event if a job's token caused it. */
export function ruleOnJobs(
  { forge }: ForgeContext,
  source: SourceEvent,
): { needsApproval?: true } | NotStarted {
  if (source.actor !== forge.jobActor || DELIBERATE.includes(source.event)) return {};
  // As on GitHub, a job's pull request is tested once a maintainer agrees, which also keeps it from looping.
  if (source.event === 'pull_request' && hasNewCommits(source)) return { needsApproval: true };
  return { reason: "a job's GITHUB_TOKEN caused it, and that starts no run" };
}

function dispatchOf(payload: JsonObject) {
  const inputs = Object.entries(JsonObject.safeParse(payload.inputs).data ?? {});
  return {
    file: payloadText(payload, 'workflow') ?? '',
    inputs: Object.fromEntries(inputs.map(([name, value]) => [name, String(value ?? '')])),
  };
}
