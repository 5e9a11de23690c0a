/** What stands above each page of a repository. */
import { Link, Navigate, Outlet, useLocation, useParams } from 'react-router';
import { MINUTE_MS } from '../../../protocol/core/time.ts';
import { getRepository, type RepositoryObject } from '../../../protocol/git/repository-routes.ts';
import { useApi } from '../../api/queries.ts';
import { Loaded } from '../../parts/states.tsx';
import { codePath } from '../core/addresses.ts';
import { RepositoryContext } from '../core/repository.ts';
import { revealed } from '../core/text.ts';
import { CloneButton } from './clone.tsx';
import { Standing } from './repositories-page.tsx';

/** Each tab's label, and the pages that belong to it. It leads to the first. */
const TABS = {
  Files: ['', 'tree', 'blob', 'blame'],
  'Pull requests': ['pulls', 'pull', 'queue'],
  Commits: ['commits', 'commit'],
  Branches: ['branches'],
  Tags: ['tags'],
  Releases: ['releases'],
  Compare: ['compare'],
  Protection: ['settings/branches', 'settings'],
};

export function RepositoryFrame() {
  const [{ owner = '', repo = '' }, { pathname, search, hash }] = [useParams(), useLocation()];
  const rest = pathname.split('/').slice(4);
  const query = useApi(getRepository, { owner, repo: repo.replace(/\.git$/, '') }, { every: MINUTE_MS });
  return (
    <div className="page code">
      <Loaded query={query}>
        {(repository) =>
          repository.full_name === `${owner}/${repo}` ? (
            <RepositoryContext key={repository.id} value={repository}>
              <Heading repository={repository} page={rest[0] ?? ''} />
              <Outlet />
            </RepositoryContext>
          ) : (
            // It was asked for by a former name, which may pass to another.
            <Navigate replace to={[codePath(repository.full_name), ...rest].join('/') + search + hash} />
          )
        }
      </Loaded>
    </div>
  );
}

function Heading({ repository, page }: { repository: RepositoryObject; page: string }) {
  const { full_name, description, permissions } = repository;
  const others = permissions.admin ? ['Runs', 'Secrets', 'Access'] : ['Runs'];
  return (
    <>
      <header className="heading">
        <div>
          <h1>
            <Link to={codePath(full_name)}>{full_name}</Link>
            <Standing repository={repository} />
          </h1>
          {description && <p className="muted">{revealed(description)}</p>}
        </div>
        <div className="actions">
          <CloneButton />
        </div>
      </header>
      <nav className="tabs" aria-label="Repository">
        {Object.entries(TABS).map(([label, pages]) => (
          <Link
            key={label}
            to={codePath(full_name, pages[0] ?? '')}
            aria-current={pages.includes(page) ? 'page' : undefined}
          >
            {label}
          </Link>
        ))}
        {others.map((label) => (
          <Link key={label} to={`/${label.toLowerCase()}?repository=${full_name}`}>
            {label}
          </Link>
        ))}
      </nav>
    </>
  );
}
