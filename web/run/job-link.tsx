import { NavLink } from 'react-router';
import type { JobView } from '../../protocol/ci/runs.ts';
import { pagePath } from '../../protocol/core/pages.ts';
import { StatusIcon, statusOf } from '../parts/status.tsx';
import { Elapsed } from '../parts/time.tsx';

export function JobLink({ job }: { job: JobView }) {
  return (
    <NavLink to={pagePath({ job: job.id })} className="job-link" title={job.name} data-row>
      <StatusIcon status={statusOf(job)} />
      <span>{job.name}</span>
      {job.state !== 'queued' && <Elapsed from={job.startedAt} to={job.endedAt} />}
    </NavLink>
  );
}
