import { GitBranch, Tag } from 'lucide-react';
import { Link } from 'react-router';
import { listRefs } from '../../../protocol/git/browse.ts';
import { useAddress } from '../../parts/address.ts';
import { Form } from '../../parts/form.tsx';
import { number } from '../../parts/format.ts';
import { Card } from '../../parts/page.tsx';
import { Empty } from '../../parts/states.tsx';
import { Badge } from '../../parts/status.tsx';
import { Ago } from '../../parts/time.tsx';
import { spelled } from '../core/addresses.ts';
import { type Reply, useRead } from '../core/api.ts';
import { Archives } from '../core/download.tsx';
import { CommitLink, Found, Pages, Title, usePage } from '../core/parts.tsx';
import { usePathTo, useRepository } from '../core/repository.ts';
import { revealed } from '../core/text.ts';
import { subjectOf } from '../history/commit-list.tsx';

const PER_PAGE = 30;
const KINDS = { branches: { title: 'Branches', icon: GitBranch }, tags: { title: 'Tags', icon: Tag } };
type Kind = keyof typeof KINDS;

export function RefsPage({ kind }: { kind: Kind }) {
  const [[{ query: search }, change], page, { title, icon }] = [useAddress(), usePage(), KINDS[kind]];
  const query = useRead(listRefs, { kind, search, page, per_page: PER_PAGE });
  const finder = (
    <Form onSubmit={({ query }) => change({ query: query?.trim(), page: undefined })}>
      <input
        key={search}
        type="search"
        name="query"
        aria-label={`Find ${kind}`}
        placeholder={`Find ${kind}`}
        defaultValue={search}
        data-search
      />
    </Form>
  );
  return (
    <>
      <Title of={title} />
      <Card title={title} note={query.data && number(query.data.total)} actions={finder}>
        <Found query={query}>
          {({ refs }) =>
            refs.length === 0 ? (
              <Empty icon={icon} title={search ? `No ${kind} match` : `There are no ${kind}`} />
            ) : (
              <ul className="code-rows" aria-label={title}>
                {refs.map((each) => (
                  <Row key={each.name} kind={kind} listed={each} />
                ))}
              </ul>
            )
          }
        </Found>
      </Card>
      <Pages more={page * PER_PAGE < (query.data?.total ?? 0)} />
    </>
  );
}

function Row({ kind, listed }: { kind: Kind; listed: Reply<typeof listRefs>['refs'][number] }) {
  const [to, { default_branch }, ref, { name, commit }] = [
    usePathTo(),
    useRepository(),
    spelled(listed),
    listed,
  ];
  const label = <strong>{revealed(name)}</strong>;
  if (!commit) {
    return (
      <li className="code-row">
        <div className="run-title">
          {label}
          <span className="muted">It names no commit</span>
        </div>
      </li>
    );
  }
  return (
    <li className="code-row">
      <div className="run-title">
        <Link to={to('tree', ref)} data-row>
          {label}
        </Link>
        <span className="muted">
          <Ago at={commit.committedAt} /> · {revealed(commit.author.name)} · {subjectOf(commit)}
        </span>
      </div>
      {kind === 'tags' && (
        <div className="actions wide-only">
          <Archives of={`refs/tags/${name}`} />
        </div>
      )}
      {kind === 'branches' &&
        (name === default_branch ? (
          <Badge tone="quiet">Default</Badge>
        ) : (
          <>
            <Link to={to('pull/new', name)}>Pull request</Link>
            <Link to={to('compare', ref)}>Compare</Link>
          </>
        ))}
      <CommitLink sha={commit.sha} />
    </li>
  );
}
