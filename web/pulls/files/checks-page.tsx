import { CircleDashed } from 'lucide-react';
import { Link } from 'react-router';
import { shortId } from '../../code/core/addresses.ts';
import { usePathTo } from '../../code/core/repository.ts';
import { revealed } from '../../code/core/text.ts';
import { hashOfTarget } from '../../code/diff/places.ts';
import { CheckList, tallyOf } from '../../code/history/checks.tsx';
import { number } from '../../parts/format.ts';
import { Card } from '../../parts/page.tsx';
import { Empty, Failure, Skeleton } from '../../parts/states.tsx';
import { usePull } from '../core/pull.ts';
import { useChecksWithRequired } from '../merging/requirements.ts';
import { AnnotationNote, useAnnotations } from './annotations.tsx';

export function ChecksPage() {
  const [to, { pull }] = [usePathTo(), usePull()];
  const { sha } = pull.head;
  const [{ checks, error }, annotated] = [useChecksWithRequired(), useAnnotations(sha)];
  const { annotations = [], total = 0 } = annotated.data ?? {};
  return (
    <>
      <Failure error={error ?? annotated.error} />
      <Card title={`Checks of ${shortId(sha)}`} note={checks && tallyOf(checks)}>
        {checks ? <CheckList checks={checks} /> : <Skeleton />}
        {checks?.length === 0 && (
          <Empty icon={CircleDashed} title="No check has reported">
            {pull.mergeable === false && 'No workflow runs for a pull request while it conflicts.'}
          </Empty>
        )}
      </Card>
      {total > 0 && (
        <Card
          title="Annotations"
          note={total > annotations.length ? `The first ${annotations.length} of ${number(total)}` : total}
        >
          {annotations.map((annotation, n) => {
            const { path, endLine: line } = annotation;
            const hash = hashOfTarget({ path, place: { side: 'RIGHT', line } });
            const where = (
              <Link className="mono" to={to('pull', `${pull.number}`, 'files') + hash}>
                {revealed(path)}:{annotation.line}
              </Link>
            );
            // biome-ignore lint/suspicious/noArrayIndexKey: annotations have no identity, and no state
            return <AnnotationNote key={n} annotation={annotation} where={where} />;
          })}
        </Card>
      )}
    </>
  );
}
