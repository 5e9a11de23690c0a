import { FolderGit2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from 'react-router';
import { listHostedRepositories } from '../../../protocol/git/repository-routes.ts';
import { useApi } from '../../api/queries.ts';
import { Empty, Loaded } from '../../parts/states.tsx';

/** For what spans repositories. A cell that hosts none has no git service to ask. */
export function IfAnyHosted({ children }: { children: ReactNode }) {
  return (
    <Loaded query={useApi(listHostedRepositories, { limit: 1 })}>
      {({ repositories }) =>
        repositories.length > 0 ? (
          children
        ) : (
          <Empty icon={FolderGit2} title="You can read no hosted repository">
            This page is for the repositories under <Link to="/code">Code</Link>.
          </Empty>
        )
      }
    </Loaded>
  );
}
