/** The calls that bring one check run on GitHub up to date, without repeating any that has landed. */
import { ForgeRefused } from '../../../forge/errors.ts';
import { ANNOTATIONS_PER_CALL, type Check, type CheckPublisher } from '../../../forge/forge.ts';
import { batches } from '../../platform/runtime/batches.ts';
import type { Posting } from './store.ts';

const STATUSES = ['queued', 'in_progress', 'completed'];

/** Returns GitHub's id for it. One that is `outdated` is updated, but not created. */
export async function post(
  checks: CheckPublisher,
  sha: string,
  check: Check,
  known: Pick<Posting, 'id' | 'unsure'> & { outdated: boolean },
): Promise<number | undefined> {
  const listed = known.unsure ? await checks.findChecks(sha, check.name) : [];
  const found = listed.find(({ externalId }) => externalId === check.externalId);
  if (found && STATUSES.indexOf(found.status) > STATUSES.indexOf(check.status)) return found.id;
  const existing = known.unsure ? found?.id : known.id;
  if (existing === undefined && known.outdated) return undefined;

  const write = async (id: number | undefined, part: Check) =>
    (await (id === undefined ? checks.createCheck(sha, part) : checks.updateCheck(id, part))).id;
  const [first = [], ...more] = batches(check.annotations.slice(found?.annotations), ANNOTATIONS_PER_CALL);
  const id = await write(existing, { ...check, annotations: first }).catch((error: unknown) => {
    // What a job wrote must not keep its result from being shown.
    const decorated = first.length > 0 || check.text !== undefined;
    if (!(decorated && error instanceof ForgeRefused && error.status === 422)) throw error;
    const summary = `${check.summary}\n\nGitHub refused this check's annotations or summary.`;
    return write(existing, { ...check, summary, text: undefined, annotations: [] });
  });
  for (const annotations of more) await write(id, { ...check, annotations });
  return id;
}
