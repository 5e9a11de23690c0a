import { useQuery } from '@tanstack/react-query';
import { FolderGit2, Plus } from 'lucide-react';
import { useState } from 'react';
import { Link, useNavigate } from 'react-router';
import {
  createRepository,
  listHostedRepositories,
  type RepositoryObject,
} from '../../../protocol/git/repository-routes.ts';
import { everyPageOf, useAction } from '../../api/queries.ts';
import { useViewer } from '../../api/session.ts';
import { Button } from '../../parts/buttons.tsx';
import { FormDialog } from '../../parts/dialog.tsx';
import { Field, type Values } from '../../parts/form.tsx';
import { number } from '../../parts/format.ts';
import { Page } from '../../parts/page.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { Badge } from '../../parts/status.tsx';
import { codePath } from '../core/addresses.ts';
import { revealed } from '../core/text.ts';

const MOST_ROWS = 200;

export function Standing({ repository }: { repository: RepositoryObject }) {
  return (
    <>
      {repository.archived && <Badge tone="warn">Archived</Badge>}
      {repository.mirror_url &&
        (repository.mirror?.failure ? (
          <Badge tone="warn">Mirror, not syncing</Badge>
        ) : (
          <Badge tone="quiet">Mirror</Badge>
        ))}
      {repository.private ? <Badge tone="quiet">Private</Badge> : <Badge tone="busy">Public</Badge>}
    </>
  );
}

export function RepositoriesPage() {
  const pages = useQuery(everyPageOf(listHostedRepositories, {}));
  const [[search, setSearch], [creating, setCreating]] = [useState(''), useState(false)];
  const actions = (
    <>
      <input
        type="search"
        aria-label="Find a repository"
        placeholder="Find a repository"
        value={search}
        onChange={({ target }) => setSearch(target.value)}
        data-search
      />
      {useViewer().role !== 'read' && (
        <Button icon={Plus} onClick={() => setCreating(true)}>
          New repository
        </Button>
      )}
    </>
  );
  return (
    <Page title="Code" actions={actions}>
      <Loaded query={pages}>
        {(all) => (
          <List repositories={all.flatMap(({ repositories }) => repositories)} search={search.trim()} />
        )}
      </Loaded>
      {creating && <Create onClose={() => setCreating(false)} />}
    </Page>
  );
}

function List({ repositories, search }: { repositories: RepositoryObject[]; search: string }) {
  const found = repositories.filter(({ full_name, description }) =>
    `${full_name} ${description ?? ''}`.toLowerCase().includes(search.toLowerCase()),
  );
  if (found.length === 0) {
    return (
      <div className="card">
        <Empty icon={FolderGit2} title={search ? 'No repository matches' : 'No repositories yet'}>
          Those that are hosted here are listed, if you have a role on them.
        </Empty>
      </div>
    );
  }
  return (
    <>
      <ul className="card code-rows" aria-label="Repositories">
        {found.slice(0, MOST_ROWS).map((repository) => (
          <li key={repository.id} className="code-row">
            <FolderGit2 size={18} className="muted" />
            <div className="run-title">
              <Link to={codePath(repository.full_name)} data-row>
                <strong>{repository.name}</strong>
              </Link>
              <span className="muted">{revealed(repository.description ?? '')}</span>
            </div>
            <Standing repository={repository} />
          </li>
        ))}
      </ul>
      {found.length > MOST_ROWS && (
        <p className="muted">Type to find the other {number(found.length - MOST_ROWS)}.</p>
      )}
    </>
  );
}

function Create({ onClose }: { onClose: () => void }) {
  const [create, navigate, { role }] = [useAction(createRepository), useNavigate(), useViewer()];
  const submit = ({ name = '', description, defaultBranch, public: open }: Values): void =>
    create.mutate(
      { name, description: description || undefined, defaultBranch, public: open ? true : undefined },
      { onSuccess: ({ full_name }) => navigate(codePath(full_name)) },
    );
  return (
    <FormDialog title="New repository" verb="Create" action={create} onSubmit={submit} onClose={onClose}>
      <Field
        label="Name"
        name="name"
        hint="Letters, digits, dots, - and _"
        pattern="[\w.\-]{1,100}"
        required
      />
      <Field label="Description" name="description" maxLength={350} />
      <Field label="Default branch" name="defaultBranch" defaultValue="main" required />
      {role === 'tenant-admin' && (
        <Field
          label="Public"
          name="public"
          type="checkbox"
          hint="Whoever can reach the git service may clone it."
        />
      )}
    </FormDialog>
  );
}
