import { CircleDashed, ExternalLink, FileX, Server } from 'lucide-react';
import { useEffect, useState } from 'react';
import { Link, useParams } from 'react-router';
import { explainJob, getJob, type RunView } from '../../protocol/ci/runs.ts';
import { splitJobId } from '../../protocol/core/names.ts';
import { pagePath } from '../../protocol/core/pages.ts';
import { queries, type Reply, useApi } from '../api/queries.ts';
import { useAddress } from '../parts/address.ts';
import { Choice } from '../parts/buttons.tsx';
import { duration, sentence } from '../parts/format.ts';
import { Empty, Failure, Loaded, Notice, Skeleton, Unloadable } from '../parts/states.tsx';
import { Badge, LOOKS, StatusIcon, statusOf } from '../parts/status.tsx';
import { Elapsed } from '../parts/time.tsx';
import { JobLink } from '../run/job-link.tsx';
import { Annotations, Summaries } from '../run/notes.tsx';
import { JobApproval } from '../run/review.tsx';
import { RunActions } from '../run/run-actions.tsx';
import { useRun } from '../run/use-run.ts';
import { numberOf, titleOf } from '../runs/run-facts.tsx';
import { LogViewer } from './log-viewer.tsx';
import { useLog } from './use-log.ts';

type Job = Reply<typeof getJob>;

const LOOK_MS = 1500;
/** A running job's log says when it changes, and comes from a cache. The table is spared a crowd's polling. */
const RUNNING_LOOK_MS = 60_000;
const SIBLINGS_LOOK_MS = 5000;

function lookMs(job: Job | undefined): number | false {
  if (job?.state === 'completed') return false;
  return job?.state === 'running' ? RUNNING_LOOK_MS : LOOK_MS;
}

export function JobPage() {
  const { job: id = '' } = useParams();
  const job = useApi(getJob, { job: id }, { every: lookMs });
  const [crowded, setCrowded] = useState(false);
  const { data: run } = useRun(splitJobId(id).run, crowded ? RUNNING_LOOK_MS : SIBLINGS_LOOK_MS);
  return (
    <div className="job-page">
      {run && (
        <nav className="siblings" aria-label="The run’s jobs">
          <Link to={pagePath({ run: run.id })} className="job-link">
            <StatusIcon status={statusOf(run)} />
            <strong>{titleOf(run)}</strong>
          </Link>
          {run.jobs.map((each) => (
            <JobLink key={each.id} job={each.id === id ? (job.data ?? each) : each} />
          ))}
        </nav>
      )}
      <div className="job">
        <Loaded query={job}>{(job) => <Body key={id} job={job} run={run} onCrowd={setCrowded} />}</Loaded>
      </div>
    </div>
  );
}

interface Watching {
  job: Job;
  /** So many watch the job that this page got no stream. */
  onCrowd: (crowded: boolean) => void;
}

function Body({ job, run, onCrowd }: Watching & { run: RunView | undefined }) {
  const [query, change] = useAddress();
  const asked = Number(query.attempt);
  const attempt = asked >= 1 && asked < job.attempts ? Math.floor(asked) : undefined;
  const hasNotes = job.summary !== '' || job.annotations.length > 0;
  const showsNotes = hasNotes && query.view === 'notes';
  const attempts = Array.from({ length: job.attempts }, (_, index): [number, string] => [
    index + 1,
    `Attempt ${index + 1}`,
  ]);

  return (
    <>
      <header className="heading">
        <Title job={job} run={run} />
        <div className="actions">
          {job.attempts > 1 && (
            <Choice
              label="Attempt"
              value={attempt ?? job.attempts}
              options={attempts}
              onChange={(chosen) => change({ attempt: String(chosen) })}
            />
          )}
          {hasNotes && (
            <Choice
              label="View"
              value={showsNotes ? 'notes' : undefined}
              options={[
                [undefined, 'Log'],
                ['notes', 'Notes'],
              ]}
              onChange={(view) => change({ view })}
            />
          )}
          {run && <RunActions run={run} />}
        </div>
      </header>
      <JobApproval job={job} />
      {job.attempts > 0 && job.state === 'queued' && (
        <Notice tone="warn">
          Its runner was lost, and it waits for another. <Why job={job} />
        </Notice>
      )}
      {job.attempts > 0 && job.reason && (
        <Notice tone={LOOKS[statusOf(job)].tone}>{sentence(job.reason)}</Notice>
      )}
      {job.attempts === 0 && (
        <div className="card">
          <Empty
            icon={job.state === 'completed' ? FileX : CircleDashed}
            title={job.state === 'completed' ? 'It never ran' : 'It has not started'}
          >
            <Why job={job} />
          </Empty>
        </div>
      )}
      {showsNotes && (
        <div className="job-notes">
          <Annotations notes={{ jobs: [job] }} />
          <Summaries notes={{ jobs: [job] }} />
        </div>
      )}
      {job.attempts > 0 && !showsNotes && <Attempt key={attempt} {...{ job, attempt, onCrowd }} />}
    </>
  );
}

function Title({ job, run }: { job: Job; run: RunView | undefined }) {
  const status = statusOf(job);
  const { queuedAt, startedAt, environmentUrl = '' } = job;
  return (
    <div>
      <title>{`${LOOKS[status].label}: ${job.name} · Waggle`}</title>
      <nav className="crumbs" aria-label="Breadcrumbs">
        <Link to="/runs">Runs</Link>
        {run && (
          <>
            <Link to={`/runs?repository=${run.repository}`}>{run.repository}</Link>
            <Link to={pagePath({ run: run.id })} data-up>
              {numberOf(run)}
            </Link>
          </>
        )}
      </nav>
      <h1>
        <StatusIcon status={status} size={22} />
        <span>{job.name}</span>
      </h1>
      <p className="facts">
        <Badge tone={LOOKS[status].tone}>
          {LOOKS[status].label} {(startedAt ?? queuedAt) !== undefined && '· '}
          <Elapsed from={job.state === 'queued' ? queuedAt : (startedAt ?? queuedAt)} to={job.endedAt} />
        </Badge>
        {queuedAt !== undefined && startedAt !== undefined && (
          <span>Queued for {duration(startedAt - queuedAt)}</span>
        )}
        {job.runner && (
          <span className="fact">
            <Server size={14} />
            <span>
              {job.runner} in pool {job.pool}
            </span>
          </span>
        )}
        {/^https?:\/\//i.test(environmentUrl) && (
          <a className="fact" href={environmentUrl} target="_blank" rel="noopener noreferrer">
            <ExternalLink size={14} />
            <span>{environmentUrl}</span>
          </a>
        )}
      </p>
    </div>
  );
}

function Why({ job }: { job: Job }) {
  const { data, error } = useApi(
    explainJob,
    { job: job.id },
    { every: (why) => !['ended', 'skipped'].includes(why?.cause ?? '') && 2 * LOOK_MS },
  );
  return <span aria-live="polite">{data?.message ?? (error && sentence(error.message))}</span>;
}

function Attempt({ job, attempt, onCrowd }: Watching & { attempt: number | undefined }) {
  const [tries, setTries] = useState(0);
  const reading = useLog(job.id, attempt, tries);
  const { log, lines, state, error } = reading;
  useEffect(() => onCrowd(state === 'polling'), [state, onCrowd]);
  const outdated =
    job.state === 'running' && (state === 'ended' || state === 'waiting' || log.attempt > job.attempts);
  // biome-ignore lint/correctness/useExhaustiveDependencies: each new state is news
  useEffect(() => {
    if (outdated) void queries.invalidateQueries();
  }, [outdated, state]);

  if (lines > 0) {
    return (
      <>
        <Failure error={error} />
        <LogViewer key={log.attempt} job={job} reading={reading} />
      </>
    );
  }
  if (error) return <Unloadable error={error} retry={() => setTries(tries + 1)} />;
  if (state === 'streaming' || state === 'polling') {
    return (
      <div className="card">
        <Empty icon={CircleDashed} title="Waiting for its first lines">
          Its runner sends them once its next heartbeat tells it that you are watching.
        </Empty>
      </div>
    );
  }
  if (state !== 'ended') return <Skeleton />;
  return (
    <div className="card">
      <Empty icon={FileX} title="This attempt has no log">
        Its runner sent none before the attempt ended.
      </Empty>
    </div>
  );
}
