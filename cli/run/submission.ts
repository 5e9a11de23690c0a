/** What a cell is asked to run. */
import { randomUUID } from 'node:crypto';
import { Submission } from '../../protocol/ci/events.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { BadInput, validated } from '../core/bad-input.ts';
import { payloadFor } from '../event/payload.ts';
import type { RunRequest } from './options.ts';
import type { Chosen, Selection } from './selection.ts';
import { unmatchedPolicy } from './unmatched.ts';

/** One for each workflow, since `--job` may name jobs of several. */
export function toSubmission(
  selection: Selection,
  chosen: Chosen,
  { options, secrets, env }: RunRequest,
): Submission {
  const { event, ignoreFilters, matrix, inputs, vars } = selection;
  const { workflow, source, called, jobs } = chosen;
  if (called.missing.length > 0) throw new BadInput(called.missing.join('\n'));
  const submission = validated(Submission, {
    id: randomUUID(),
    ...event,
    payload: payloadFor(workflow, event.event, event.payload),
    files: { ...called.sources, [workflow.file]: source },
    workflows: [workflow.file],
    ignoreFilters,
    jobs,
    matrix,
    inputs,
    secrets,
    vars,
    env: Object.keys(env).length > 0 ? env : undefined,
    priority: options.priority,
    unmatched: unmatchedPolicy(options),
  });
  if (Buffer.byteLength(JSON.stringify(submission)) > LIMITS.requestBytes) {
    throw new BadInput(
      `${workflow.file}, the payload and the secrets are together over the limit of ${LIMITS.requestBytes / 1024} KiB`,
    );
  }
  return submission;
}
