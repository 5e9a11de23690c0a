import { Zap } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'react-router';
import type { RunView } from '../../protocol/ci/runs.ts';
import { pagePath } from '../../protocol/core/pages.ts';
import { Button } from '../parts/buttons.tsx';
import { duration } from '../parts/format.ts';
import { Card } from '../parts/page.tsx';
import { LOOKS, statusOf } from '../parts/status.tsx';
import { useNow } from '../parts/time.tsx';
import { type Span, spansOf, totalsOf } from './critical-path.ts';

/** Beyond these, only the critical path shows at first. */
const SHOWN = 24;

export function Timeline({ run }: { run: RunView }) {
  const now = useNow(run.endedAt === undefined && 1000);
  const [unfolded, setUnfolded] = useState(false);
  const spans = spansOf(run, now);
  if (spans.length === 0) return null;

  // The browser's clock may be behind the cell's.
  const whole = Math.max(1, ...spans.map((span) => Math.max(span.endedAt, span.startedAt) - run.createdAt));
  const shown = spans.filter(({ critical }, index) => unfolded || critical || index < SHOWN);
  const { held, queued, running } = totalsOf(spans.filter(({ critical }) => critical));
  return (
    <Card
      title="Timeline"
      note={`The critical path ran for ${duration(running)} and waited ${duration(held + queued)}`}
      actions={<Legend />}
    >
      <div className="timeline">
        <div className="axis" aria-hidden="true">
          {[0, 1, 2, 3, 4].map((quarter) => (
            <span key={quarter}>{quarter === 0 ? '0' : duration((whole * quarter) / 4)}</span>
          ))}
        </div>
        <ol>
          {shown.map((span) => (
            <Row key={span.job.id} span={span} start={run.createdAt} whole={whole} />
          ))}
        </ol>
        {shown.length < spans.length && (
          <Button onClick={() => setUnfolded(true)}>Show all {spans.length}</Button>
        )}
      </div>
    </Card>
  );
}

function Legend() {
  return (
    <div className="legend">
      <span>
        <i className="bar held" /> Held
      </span>
      <span>
        <i className="bar queued" /> Queued
      </span>
      <span>
        <i className="bar good" /> Running
      </span>
      <span>
        <Zap size={12} className="critical-mark" /> Critical path
      </span>
    </div>
  );
}

function Row({ span, start, whole }: { span: Span; start: number; whole: number }) {
  const { job, readyAt, queuedAt, startedAt, endedAt, critical } = span;
  const { held, queued, running } = totalsOf([span]);
  const bar = (look: string, from: number, to: number) =>
    to > from && (
      <i
        className={`bar ${look}`}
        style={{ left: `${((from - start) / whole) * 100}%`, width: `${((to - from) / whole) * 100}%` }}
      />
    );
  const words = `Held ${duration(held)}, queued ${duration(queued)}, ran ${duration(running)}`;
  return (
    <li className={critical ? 'critical' : undefined}>
      <Link to={pagePath({ job: job.id })} title={words}>
        <span className="name">
          {critical && (
            <Zap size={12} className="critical-mark" role="img" aria-label="On the critical path" />
          )}
          {job.name}
        </span>
        <span className="track" role="img" aria-label={words}>
          {bar('held', readyAt, queuedAt)}
          {bar('queued', queuedAt, startedAt)}
          {bar(LOOKS[statusOf(job)].tone, startedAt, endedAt)}
        </span>
        <span className="figure">{running > 0 && duration(running)}</span>
      </Link>
    </li>
  );
}
