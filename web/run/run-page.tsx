import { CirclePause } from 'lucide-react';
import { Link, useParams } from 'react-router';
import { reviewRun } from '../../protocol/ci/github.ts';
import type { RunView } from '../../protocol/ci/runs.ts';
import { runId, splitRunId } from '../../protocol/core/names.ts';
import { pagePath } from '../../protocol/core/pages.ts';
import { useAction } from '../api/queries.ts';
import { useHasRoleOn } from '../api/rights.ts';
import { codePath } from '../code/core/addresses.ts';
import { count, sentence } from '../parts/format.ts';
import { Card } from '../parts/page.tsx';
import { Loaded, Notice } from '../parts/states.tsx';
import { Badge, LOOKS, StatusIcon, statusOf } from '../parts/status.tsx';
import { Ago, Elapsed } from '../parts/time.tsx';
import { Commit, numberOf, Ref, titleOf } from '../runs/run-facts.tsx';
import { Artifacts } from './artifacts.tsx';
import { Graph } from './graph.tsx';
import { Annotations, Summaries, useNotes } from './notes.tsx';
import { JobApproval, Review } from './review.tsx';
import { RunActions } from './run-actions.tsx';
import { Timeline } from './timeline.tsx';
import { useRun } from './use-run.ts';

export function RunPage() {
  const { run = '' } = useParams();
  return (
    <div className="page">
      <Loaded query={useRun(run)}>{(view) => <Run key={view.id} run={view} />}</Loaded>
    </div>
  );
}

function Run({ run }: { run: RunView }) {
  const notes = useNotes(run.jobs);
  return (
    <>
      <Heading run={run} />
      <Reason run={run} />
      {run.jobs.map((job) => (
        <JobApproval key={job.id} job={job} />
      ))}
      {run.jobs.length > 0 && (
        <Card title="Jobs" note={tally(run)}>
          <Graph jobs={run.jobs} />
        </Card>
      )}
      <Annotations notes={notes} />
      <Timeline run={run} />
      <Summaries notes={notes} />
      <Artifacts run={run} />
    </>
  );
}

function tally({ jobs }: RunView): string {
  const groups = [...Map.groupBy(jobs, statusOf)];
  const parts = groups.map(([status, { length }]) => `${length} ${LOOKS[status].label.toLowerCase()}`);
  return groups.length > 1 ? `${count(jobs.length, 'job')}: ${parts.join(', ')}` : parts.join();
}

function Heading({ run }: { run: RunView }) {
  const status = statusOf(run);
  const earlier = runId(splitRunId(run.id).firstAttempt, run.attempt - 1);
  return (
    <header className="heading">
      <title>{`${LOOKS[status].label}: ${titleOf(run)} · Waggle`}</title>
      <div>
        <nav className="crumbs" aria-label="Breadcrumbs">
          <Link to="/runs" data-up>
            Runs
          </Link>
          <Link to={`/runs?repository=${run.repository}`}>{run.repository}</Link>
          <span title={run.file}>{numberOf(run)}</span>
        </nav>
        <h1>
          <StatusIcon status={status} size={22} />
          <span>{titleOf(run)}</span>
        </h1>
        <p className="facts">
          <Badge tone={LOOKS[status].tone}>
            {LOOKS[status].label} · <Elapsed from={run.createdAt} to={run.endedAt} />
          </Badge>
          {run.hostedAs && run.pull !== undefined ? (
            <Link className="fact" to={codePath(run.hostedAs, 'pull', String(run.pull))}>
              <Ref run={run} />
            </Link>
          ) : (
            <Ref run={run} />
          )}
          {run.hostedAs ? (
            <Link className="fact" to={codePath(run.hostedAs, 'commit', run.sha)}>
              <Commit sha={run.sha} />
            </Link>
          ) : (
            <Commit sha={run.sha} />
          )}
          <span>
            {run.event.replaceAll('_', ' ')}
            {run.actor && ` by ${run.actor}`}, <Ago at={run.createdAt} />
          </span>
          {run.attempt > 1 && <Link to={pagePath({ run: earlier })}>Attempt {run.attempt - 1}</Link>}
        </p>
      </div>
      <RunActions run={run} />
    </header>
  );
}

function Reason({ run }: { run: RunView }) {
  const review = useAction(reviewRun);
  const may = useHasRoleOn(run, 'write');
  if (run.needsApproval) {
    return (
      <Review
        may={may}
        others="Somebody with the role write"
        action={review}
        decide={(approve) => review.mutate({ run: run.id, approve })}
      >
        This run waits for a maintainer. Read its changes first: approving runs their code.
      </Review>
    );
  }
  if (!run.reason) return null;
  return (
    <Notice
      tone={run.conclusion === 'failure' ? 'bad' : 'quiet'}
      icon={run.state === 'waiting' ? CirclePause : undefined}
    >
      {sentence(run.reason)}
    </Notice>
  );
}
