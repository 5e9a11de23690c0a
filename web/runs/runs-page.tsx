import { useQuery } from '@tanstack/react-query';
import { CirclePause, ListFilter, Play, Rocket } from 'lucide-react';
import { useId, useState } from 'react';
import { Link } from 'react-router';
import { listRuns, RunFilter, type RunSummary } from '../../protocol/ci/runs.ts';
import { pagePath } from '../../protocol/core/pages.ts';
import { queryOf, useApi } from '../api/queries.ts';
import { useHasRole, useRepositories } from '../api/rights.ts';
import { useAddress } from '../parts/address.ts';
import { Button, Choice } from '../parts/buttons.tsx';
import { Form, Options } from '../parts/form.tsx';
import { count } from '../parts/format.ts';
import { Page } from '../parts/page.tsx';
import { Pager } from '../parts/pager.tsx';
import { RepositorySelect } from '../parts/repository-select.tsx';
import { Empty, Loaded, Notice } from '../parts/states.tsx';
import { StatusIcon, statusOf } from '../parts/status.tsx';
import { Ago, Elapsed } from '../parts/time.tsx';
import { Dispatch } from './dispatch.tsx';
import { Commit, numberOf, Ref, titleOf } from './run-facts.tsx';

const STATES: [RunFilter['state'], string][] = [
  [undefined, 'All'],
  ['running', 'Running'],
  ['waiting', 'Waiting'],
  ['failure', 'Failed'],
  ['success', 'Passed'],
  ['cancelled', 'Cancelled'],
];

export function RunsPage() {
  const [{ repository, branch, state, after }, change] = useAddress();
  const filter = { repository, branch, state: RunFilter.shape.state.safeParse(state).data };
  const runs = useQuery({
    ...queryOf(listRuns, { ...filter, after, limit: 30 }, { every: after ? 15_000 : 3000 }),
    placeholderData: (previous) => previous,
  });
  const [dispatching, setDispatching] = useState(false);
  const mayWrite = useHasRole('write', repository);

  return (
    <Page
      title="Runs"
      actions={
        mayWrite && (
          <Button icon={Play} onClick={() => setDispatching(true)}>
            Run a workflow
          </Button>
        )
      }
    >
      {state !== 'waiting' && <Approvals />}
      <Filters filter={filter} onChange={(changes) => change({ ...changes, after: undefined })} />
      <Loaded query={runs}>
        {({ runs, next }) => (
          <>
            <div className="card">
              {runs.length > 0 ? (
                <ol className="runs" aria-label="Runs">
                  {runs.map((run) => (
                    <Row key={run.id} run={run} />
                  ))}
                </ol>
              ) : (
                <NoRuns filtered={Boolean(repository || branch || state)} more={next !== undefined} />
              )}
            </div>
            <Pager next={next} />
          </>
        )}
      </Loaded>
      {dispatching && <Dispatch repository={repository} onClose={() => setDispatching(false)} />}
    </Page>
  );
}

function Approvals() {
  const waiting = useApi(listRuns, { state: 'waiting', limit: 100 }, { every: 15_000 }).data?.runs ?? [];
  const { length } = waiting.filter(({ awaitsCaller }) => awaitsCaller);
  if (length === 0) return null;
  return (
    <Notice tone="warn" icon={CirclePause}>
      <Link to="/runs?state=waiting">
        {count(length, 'run')} {length === 1 ? 'waits' : 'wait'} for your approval
      </Link>
    </Notice>
  );
}

function Filters({ filter, onChange }: { filter: RunFilter; onChange: (changes: RunFilter) => void }) {
  const list = useId();
  const chosen = useRepositories()?.filter(({ name }) => !filter.repository || name === filter.repository);
  const branches = [...new Set(chosen?.flatMap(({ branches }) => branches))];
  return (
    <search className="filters">
      <RepositorySelect
        value={filter.repository}
        none="All repositories"
        onChange={(repository) => onChange({ repository })}
      />
      <Form onSubmit={({ branch }) => onChange({ branch: branch?.trim() })}>
        <input
          key={filter.branch}
          type="search"
          name="branch"
          aria-label="Branch"
          placeholder="All branches"
          list={list}
          defaultValue={filter.branch}
          data-search
          onChange={({ target, nativeEvent }) => {
            // A pick from the list, or the button that clears it, needs no Enter.
            const typed =
              nativeEvent instanceof InputEvent && nativeEvent.inputType !== 'insertReplacementText';
            if (!typed) onChange({ branch: target.value });
          }}
        />
        <datalist id={list}>
          <Options values={branches} />
        </datalist>
      </Form>
      <Choice label="State" value={filter.state} options={STATES} onChange={(state) => onChange({ state })} />
    </search>
  );
}

function Row({ run }: { run: RunSummary }) {
  return (
    <li>
      <Link to={pagePath({ run: run.id })} data-row>
        <StatusIcon status={statusOf(run)} size={18} />
        <span className="run-title">
          <strong>{titleOf(run)}</strong>
          <span className="muted">
            {numberOf(run)} · {run.event.replaceAll('_', ' ')}
            {run.actor && ` by ${run.actor}`}
            {run.awaitsCaller && <span className="status warn"> · waits for you</span>}
          </span>
        </span>
        <span className="run-repository">{run.repository}</span>
        <Ref run={run} />
        <Commit sha={run.sha} />
        <Elapsed from={run.createdAt} to={run.endedAt} />
        <Ago at={run.createdAt} />
      </Link>
    </li>
  );
}

function NoRuns({ filtered, more }: { filtered: boolean; more: boolean }) {
  if (filtered || more) {
    return (
      <Empty icon={ListFilter} title={more ? 'None among these runs' : 'No run matches'}>
        {more ? 'There may be older ones. Go on, or ' : 'Change the filters, or '}
        <Link to="/runs">show all runs</Link>.
      </Empty>
    );
  }
  return (
    <Empty icon={Rocket} title="No runs yet">
      Push to a connected repository, or run <code>waggle run</code> in one. The run appears here by itself,
      if you have a role on its repository.
    </Empty>
  );
}
