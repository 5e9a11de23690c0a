import { ArrowLeft, GitCompare } from 'lucide-react';
import { compare, type Location } from '../../../protocol/git/browse.ts';
import { count, number } from '../../parts/format.ts';
import { Card } from '../../parts/page.tsx';
import { Empty } from '../../parts/states.tsx';
import { sidesIn } from '../core/addresses.ts';
import { type Reply, useRead } from '../core/api.ts';
import { Found, Title, usePage } from '../core/parts.tsx';
import { RefSwitcher } from '../core/ref-switcher.tsx';
import { usePathTo, useRepository, useRest } from '../core/repository.ts';
import { CommitList } from '../history/commit-list.tsx';
import { ChangedFiles, FILES_PER_PAGE } from './changes.tsx';

function refOf(name: string): Location['ref'] {
  return { kind: /^[0-9a-f]{40}$/.test(name) ? 'commit' : 'branch', name };
}

export function ComparePage() {
  const [to, sides] = [usePathTo(), sidesIn(useRest('compare'), useRepository().default_branch)];
  const [{ base, head }, dots] = [sides, sides.direct ? '..' : '...'];
  const query = useRead(compare, { ...sides, page: usePage(), per_page: FILES_PER_PAGE });
  return (
    <>
      <div className="path-bar">
        <RefSwitcher purpose="Base" current={refOf(base)} to={(ref) => to('compare', ref + dots + head)} />
        <ArrowLeft size={16} className="muted" />
        <RefSwitcher purpose="Head" current={refOf(head)} to={(ref) => to('compare', base + dots + ref)} />
      </div>
      <Found query={query}>
        {(comparison) => (
          <>
            <Title of={base + dots + head} />
            <Comparison comparison={comparison} />
          </>
        )}
      </Found>
    </>
  );
}

export function Comparison({ comparison }: { comparison: Reply<typeof compare> }) {
  const { ahead, behind, commits, totals, head } = comparison;
  const lag = behind > 0 && `The base has ${count(behind, 'commit')} that the head lacks.`;
  if (ahead === 0 && totals.files === 0) {
    return (
      <div className="card">
        <Empty icon={GitCompare} title="The head has nothing that the base lacks">
          {lag} Choose another head above.
        </Empty>
      </div>
    );
  }
  const cut = ahead > commits.length && `These are the newest ${number(commits.length)}.`;
  return (
    <>
      <Card title={count(ahead, 'commit')} note={[cut, lag].filter(Boolean).join(' ')}>
        <CommitList commits={commits} />
      </Card>
      <ChangedFiles changes={comparison} head={head} />
    </>
  );
}
