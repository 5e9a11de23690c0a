import { compare } from '../../../protocol/git/browse.ts';
import { useRead } from '../../code/core/api.ts';
import { Found } from '../../code/core/parts.tsx';
import { CommitList } from '../../code/history/commit-list.tsx';
import { count, number } from '../../parts/format.ts';
import { Card } from '../../parts/page.tsx';
import { usePull } from '../core/pull.ts';

export function CommitsPage() {
  const { base, head } = usePull().seen;
  return (
    <Found query={useRead(compare, { base, head, per_page: 1 })}>
      {({ ahead, commits }) => (
        <Card
          title={count(ahead, 'commit')}
          note={ahead > commits.length && `These are the newest ${number(commits.length)}.`}
        >
          <CommitList commits={commits.toReversed()} />
        </Card>
      )}
    </Found>
  );
}
