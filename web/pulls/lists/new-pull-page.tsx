/** Opening a pull request from a branch. A push prints this page's address. */
import { ArrowLeft, GitCompare } from 'lucide-react';
import { Link, useNavigate } from 'react-router';
import { compare, getCommit } from '../../../protocol/git/browse.ts';
import { createPull, listPulls } from '../../../protocol/pulls/routes.ts';
import { type Reply, useRead, useWrite } from '../../code/core/api.ts';
import { Found, Title, usePage } from '../../code/core/parts.tsx';
import { RefSwitcher } from '../../code/core/ref-switcher.tsx';
import { usePathTo, useRepository, useRest } from '../../code/core/repository.ts';
import { revealed } from '../../code/core/text.ts';
import { FILES_PER_PAGE } from '../../code/diff/changes.tsx';
import { Comparison } from '../../code/diff/compare-page.tsx';
import { useAddress } from '../../parts/address.ts';
import { Button } from '../../parts/buttons.tsx';
import { Field } from '../../parts/form.tsx';
import { Empty, Failure, Loaded, Notice, Skeleton } from '../../parts/states.tsx';
import { useDraft, useDrafts } from '../core/drafts.ts';
import { MarkdownField } from '../core/editor.tsx';
import { SingleClicks } from '../core/parts.tsx';

const BRANCHES = 'refs/heads/';

interface Branches {
  base: string;
  head: string;
}

export function NewPullPage() {
  const [to, { default_branch }, [address], page] = [usePathTo(), useRepository(), useAddress(), usePage()];
  const [head, base] = [useRest('pull/new') || default_branch, address.base ?? default_branch];
  const pathOf = (branches: Branches): string => {
    const [head = '', base = ''] = [branches.head, branches.base].map((name) =>
      name.replace(/^refs\/heads\//, ''),
    );
    return to('pull/new', head) + (base === default_branch ? '' : `?${new URLSearchParams({ base })}`);
  };
  const enabled = head !== base;
  const comparison = useRead(
    compare,
    { base: BRANCHES + base, head: BRANCHES + head, page, per_page: FILES_PER_PAGE },
    { enabled, keepsLast: page > 1 },
  );
  return (
    <SingleClicks>
      <Title of="New pull request" />
      <div className="path-bar">
        <h2>New pull request</h2>
        <RefSwitcher
          purpose="Into"
          current={{ kind: 'branch', name: base }}
          to={(base) => pathOf({ base, head })}
        />
        <ArrowLeft size={16} className="muted" />
        <RefSwitcher
          purpose="From"
          current={{ kind: 'branch', name: head }}
          to={(head) => pathOf({ base, head })}
        />
      </div>
      {enabled ? (
        <Found query={comparison}>
          {(found) => (
            <>
              {found.ahead > 0 && (
                <Opening key={`${base} ${head}`} branches={{ base, head }} comparison={found} />
              )}
              <Comparison comparison={found} />
            </>
          )}
        </Found>
      ) : (
        <div className="card">
          <Empty icon={GitCompare} title="Choose the branch that has your changes">
            If you may not push a branch, run <code>git push origin HEAD:refs/for/{revealed(base)}</code>.
          </Empty>
        </div>
      )}
    </SingleClicks>
  );
}

/** As on GitHub, a single commit gives its message, and several give the branch's name. */
function Opening({ branches, comparison }: { branches: Branches; comparison: Reply<typeof compare> }) {
  const [to, existing, isSingle] = [
    usePathTo(),
    useRead(listPulls, { ...branches, state: 'open' }),
    comparison.ahead === 1,
  ];
  const commit = useRead(getCommit, { ref: comparison.head, per_page: 1 }, { enabled: isSingle });
  if (commit.isLoading) return <Skeleton />;
  const [title = '', ...body] = (
    (isSingle && commit.data?.message) ||
    branches.head.replace(/[-_]/g, ' ')
  ).split('\n');
  return (
    <Loaded query={existing}>
      {([open]) =>
        open ? (
          <Notice>
            These branches have an open pull request:{' '}
            <Link to={to('pull', `${open.number}`)}>
              #{open.number} {revealed(open.title)}
            </Link>
          </Notice>
        ) : (
          <Proposal branches={branches} suggested={{ title, body: body.join('\n').trim() }} />
        )
      }
    </Loaded>
  );
}

function Proposal({
  branches,
  suggested,
}: {
  branches: Branches;
  suggested: { title: string; body: string };
}) {
  const [to, navigate, drafts, create] = [usePathTo(), useNavigate(), useDrafts(), useWrite(createPull)];
  const names = { title: `title ${branches.head}`, body: `body ${branches.head}` };
  const [title, body] = [useDraft(names.title) ?? suggested.title, useDraft(names.body) ?? suggested.body];
  const disabled = create.isPending || !title.trim();

  function open(draft: boolean): void {
    create.mutateAsync({ ...branches, title: title.trim(), body, draft }).then(
      async ({ number }) => {
        await navigate(to('pull', `${number}`), { replace: true });
        for (const name of Object.values(names)) drafts.set(name, undefined);
      },
      // The form shows a failure.
      () => {},
    );
  }

  return (
    <div className="card editor">
      <Field
        label="Title"
        spellCheck
        value={title}
        onChange={({ target }) => drafts.set(names.title, target.value)}
      />
      <MarkdownField
        draft={names.body}
        label="Description"
        initial={suggested.body}
        readOnly={create.isPending}
      />
      <div className="actions">
        <Button disabled={disabled} onClick={() => open(true)}>
          Open as a draft
        </Button>
        <Button look="primary" disabled={disabled} onClick={() => open(false)}>
          Open the pull request
        </Button>
      </div>
      <Failure error={create.error} />
    </div>
  );
}
