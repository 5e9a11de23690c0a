/** Whatever is at a path. As on GitHub, `tree` and `blob` each show a folder as well as a file. */
import { useQuery } from '@tanstack/react-query';
import { GitBranch, History, Link2 } from 'lucide-react';
import { Link } from 'react-router';
import { MINUTE_MS } from '../../../protocol/core/time.ts';
import { browse } from '../../../protocol/git/browse.ts';
import { isRefusal } from '../../api/queries.ts';
import { Empty } from '../../parts/states.tsx';
import { labelOf, spelled } from '../core/addresses.ts';
import { call, type Reply } from '../core/api.ts';
import { Archives } from '../core/download.tsx';
import { Found, Title } from '../core/parts.tsx';
import { PathBar, usePermalink } from '../core/path-bar.tsx';
import { usePathTo, useRepository, useRest } from '../core/repository.ts';
import { CheckMark } from '../history/checks.tsx';
import { CommitRow } from '../history/commit-list.tsx';
import { FirstPush } from '../repositories/clone.tsx';
import { FileCard } from './file.tsx';
import { FolderCards } from './folder.tsx';
import { Submodule, Symlink } from './pointers.tsx';

/** An empty repository is watched for its first push, and a file's signed address is renewed before it ends. */
function pauseOf(reply: Reply<typeof browse> | null | undefined): number | false {
  if (reply === null) return 3000;
  return reply?.content.kind === 'file' && 4 * MINUTE_MS;
}

export function TreePage() {
  const [at, to, repository] = [useRest('tree'), usePathTo(), useRepository()];
  const query = useQuery({
    queryKey: [browse.path, repository.id, at],
    queryFn: ({ signal }) =>
      call(repository.full_name, browse, { at }, signal).catch((error: unknown) =>
        isRefusal(error, 'conflict') ? null : Promise.reject(error),
      ),
    refetchInterval: ({ state }) => pauseOf(state.data),
  });
  if (query.data === null) return <FirstPush />;
  if (!at && isRefusal(query.error, 'not-found')) {
    return (
      <div className="card">
        <Title of="" />
        <Empty
          icon={GitBranch}
          title={`The default branch, ${repository.default_branch}, has not been pushed`}
        >
          Push it, or look at <Link to={to('branches')}>the other branches</Link>.
        </Empty>
      </div>
    );
  }
  return (
    <Found query={query}>{(found) => found && <Entry key={`${found.sha}:${found.path}`} at={found} />}</Found>
  );
}

function Entry({ at }: { at: Reply<typeof browse> }) {
  const { content, lastCommit, path, ref } = at;
  const page = content.kind === 'folder' || content.kind === 'submodule' ? 'tree' : 'blob';
  const [to, permalink] = [usePathTo(), usePermalink({ at, page })];
  return (
    <>
      <Title of={path ? `${path} at ${labelOf(ref)}` : labelOf(ref)} />
      <PathBar at={at} page={page}>
        {!path && <Archives of={spelled(ref)} />}
        {path && ref.kind !== 'commit' && (
          <Link className="button" to={permalink} preventScrollReset>
            <Link2 size={14} /> Permalink
          </Link>
        )}
        <Link className="button" to={to('commits', spelled(ref), path)}>
          <History size={14} /> History
        </Link>
      </PathBar>
      {lastCommit && (
        <div className="card">
          <CommitRow commit={lastCommit}>
            <CheckMark sha={lastCommit.sha} />
          </CommitRow>
        </div>
      )}
      {content.kind === 'folder' && <FolderCards at={at} folder={content} />}
      {content.kind === 'file' && <FileCard at={at} file={content} />}
      {content.kind === 'symlink' && <Symlink at={at} target={content.target} />}
      {content.kind === 'submodule' && <Submodule sha={content.sha} url={content.url} />}
    </>
  );
}
