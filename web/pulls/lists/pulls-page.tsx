/** A repository's pull requests. */
import { uniq } from 'es-toolkit';
import { GitPullRequest, ListOrdered, Plus } from 'lucide-react';
import { Link } from 'react-router';
import { rulesFor } from '../../../protocol/git/protection.ts';
import { listProtections } from '../../../protocol/git/protection-routes.ts';
import { getChecksOfMany, PULLS_PER_PAGE } from '../../../protocol/pulls/browse.ts';
import type { PullSummary } from '../../../protocol/pulls/objects.ts';
import { listLabels, listPulls } from '../../../protocol/pulls/routes.ts';
import { useApi } from '../../api/queries.ts';
import { userOf, useViewer } from '../../api/session.ts';
import { useRead } from '../../code/core/api.ts';
import { Found, Pages, Title, usePage } from '../../code/core/parts.tsx';
import { usePathTo, useRepository } from '../../code/core/repository.ts';
import { checksIn } from '../../code/history/checks.tsx';
import { useAddress } from '../../parts/address.ts';
import { Choice } from '../../parts/buttons.tsx';
import { Options } from '../../parts/form.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { useRights, useWhole } from '../core/pull.ts';
import { LIST_POLL_MS, useMyPulls } from './my-pulls-page.tsx';
import { PullRows } from './pull-rows.tsx';

type State = 'open' | 'waiting' | 'merged' | 'closed' | 'all';
const STATES: [State, string][] = [
  ['open', 'Open'],
  ['waiting', 'Waiting for me'],
  ['merged', 'Merged'],
  ['closed', 'Closed'],
  ['all', 'All'],
];

export function PullsPage() {
  const [[address, change], page, { full_name }, me] = [
    useAddress(),
    usePage(),
    useRepository(),
    userOf(useViewer()),
  ];
  const { author, label } = address;
  const state = STATES.find(([each]) => each === address.state)?.[0] ?? 'open';
  const isWaiting = state === 'waiting';
  const listed = useRead(
    listPulls,
    { state: isWaiting ? 'open' : state, creator: author, labels: label, page, per_page: PULLS_PER_PAGE },
    { every: () => LIST_POLL_MS, enabled: !isWaiting },
  );
  const [mine, labels] = [useMyPulls(isWaiting), useWhole(listLabels, {}).data ?? []];
  const waiting = (mine.data?.review_requested ?? []).filter(
    ({ base, user, labels }) =>
      base.repo.full_name === full_name &&
      (!author || user.login === author) &&
      (!label || labels.some(({ name }) => name === label)),
  );
  const pulls = isWaiting
    ? waiting.slice((page - 1) * PULLS_PER_PAGE, page * PULLS_PER_PAGE)
    : (listed.data ?? []);
  const rows = () => (
    <Rows pulls={pulls} isFiltered={Boolean(author || label || state !== 'open' || page > 1)} />
  );
  const filter = (name: 'author' | 'label', values: (string | undefined)[]) => (
    <select
      aria-label={`Filter by ${name}`}
      value={address[name] ?? ''}
      onChange={({ target }) => change({ [name]: target.value, page: undefined })}
    >
      <option value="">Any {name}</option>
      <Options values={uniq([...values, address[name]].flatMap((value) => value || [])).sort()} />
    </select>
  );
  return (
    <>
      <Title of="Pull requests" />
      <div className="path-bar">
        <Choice
          label="State"
          value={state}
          options={STATES}
          onChange={(state) => change({ state: state === 'open' ? undefined : state, page: undefined })}
        />
        {filter('author', [me?.login, ...pulls.map(({ user }) => user.login)])}
        {filter(
          'label',
          labels.map(({ name }) => name),
        )}
        <Shortcuts />
      </div>
      <div className="card">
        {isWaiting ? <Loaded query={mine}>{rows}</Loaded> : <Found query={listed}>{rows}</Found>}
      </div>
      <Pages more={pulls.length === PULLS_PER_PAGE} />
    </>
  );
}

function Shortcuts() {
  const [to, { full_name, default_branch }, may] = [usePathTo(), useRepository(), useRights()];
  const [owner = '', repo = ''] = full_name.split('/');
  const rules = rulesFor(useApi(listProtections, { owner, repo }).data ?? {}, `refs/heads/${default_branch}`);
  return (
    <div className="actions">
      {rules?.queue && (
        <Link className="button" to={to('queue', default_branch)}>
          <ListOrdered size={14} /> Merge queue
        </Link>
      )}
      {may.comment && (
        <Link className="button primary" to={to('pull/new')}>
          <Plus size={14} /> New pull request
        </Link>
      )}
    </div>
  );
}

function Rows({ pulls, isFiltered }: { pulls: PullSummary[]; isFiltered: boolean }) {
  const shas = uniq(pulls.map(({ head }) => head.sha)).join();
  const { data } = useRead(
    getChecksOfMany,
    { shas },
    { every: () => LIST_POLL_MS, enabled: shas !== '', keepsLast: true },
  );
  if (pulls.length > 0)
    return <PullRows pulls={pulls} statusOf={(sha) => checksIn(data?.[sha])[0]?.status} />;
  return (
    <Empty icon={GitPullRequest} title={isFiltered ? 'No pull request matches' : 'No pull request is open'}>
      {!isFiltered && 'Push a branch, and git prints a link that opens one.'}
    </Empty>
  );
}
