import pMap from 'p-map';
import { getRun } from '../../protocol/ci/runs.ts';
import type { Client } from '../../protocol/client/client.ts';
import { patiently } from '../core/patiently.ts';
import type { Progress } from '../display/progress.ts';
import { oneLine } from '../display/text.ts';
import { type RunReport, unread } from './report.ts';

/** Names the runs that a server has started, and leaves them to it. */
export async function detach(client: Client, ids: string[], progress: Progress): Promise<RunReport[]> {
  const runs = await pMap(ids, (run) => patiently(() => client.call(getRun, { run }), 'briefly'));
  for (const { id, workflow, file } of runs)
    progress.announce(oneLine(`Started ${workflow} (${file})  ${id}`));
  if (ids.length > 0) progress.announce(`To follow: waggle watch ${ids.join(' ')}`);
  return runs.map((run) => ({ ...run, jobs: run.jobs.map(unread) }));
}
