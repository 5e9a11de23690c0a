/** What a list says of a run besides its workflow: who started it, and with which change. Pure. */
import * as z from 'zod';
import type { JsonObject } from '../../../protocol/core/names.ts';

/** A run's item is rewritten often, and billed by its size. */
const SUBJECT_CHARACTERS = 100;

const Context = z.object({
  actor: z.string().optional().catch(undefined),
  event: z
    .object({
      pull_request: z.object({ title: z.string() }).optional().catch(undefined),
      head_commit: z.object({ message: z.string() }).optional().catch(undefined),
    })
    .catch({}),
});

export function captionOf(github: JsonObject): { actor?: string; subject?: string } {
  const { actor, event } = Context.parse(github);
  const [line] = (event.pull_request?.title ?? event.head_commit?.message ?? '').split('\n', 1);
  return { actor, subject: line?.slice(0, SUBJECT_CHARACTERS).toWellFormed() || undefined };
}
