/** The rules for an event that a host reports, such as a push or a pull request. */
import { Push } from '../../../forge/payloads.ts';
import { JsonObject } from '../../../protocol/core/names.ts';
import { payloadText } from '../../../workflow/plan/github-context.ts';
import type { ForgeContext } from './context.ts';
import { hasNewCommits, type Prepared, prepare, type SourceEvent } from './prepare.ts';
import { scan } from './scan.ts';

/** A job asks for these on purpose. Whatever else its token causes starts nothing by itself, or a job that pushes would loop. */
const DELIBERATE = ['workflow_dispatch', 'repository_dispatch'];

export async function prepareHostEvent(context: ForgeContext, source: SourceEvent): Promise<Prepared> {
  const { event, payload, actor, location, receivedAt } = source;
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

  const byJob = actor === context.forge.jobActor;
  // As on GitHub, a job's pull request is tested once a maintainer agrees, which also keeps it from looping.
  const needsApproval = byJob && event === 'pull_request' && hasNewCommits(source);
  if (byJob && !needsApproval && !DELIBERATE.includes(event))
    return { reason: "a job's GITHUB_TOKEN caused it, and that starts no run" };
  return prepare(context, {
    ...source,
    needsApproval,
    ...(event === 'workflow_dispatch' && dispatchOf(payload)),
  });
}

function dispatchOf(payload: JsonObject) {
  const inputs = Object.entries(JsonObject.safeParse(payload.inputs).data ?? {});
  return {
    file: payloadText(payload, 'workflow') ?? '',
    inputs: Object.fromEntries(inputs.map(([name, value]) => [name, String(value ?? '')])),
  };
}
