import { useMemo, useState } from 'react';
import type { JobView } from '../../protocol/ci/runs.ts';
import { Scroller } from '../parts/page.tsx';
import { statusOf, urgency } from '../parts/status.tsx';
import { JobLink } from './job-link.tsx';
import { arrange, BOX_WIDTH, type Shape } from './layout.ts';

/** As in the style sheet. */
const ROW_PX = 32;
const CAPTION_PX = 26;
const BORDERS_PX = 2;

/** A larger matrix shows this many of its jobs at first: those that most need a look. */
const SHOWN = 6;

interface Box extends Shape {
  all: JobView[];
  shown: JobView[];
}

function boxOf(node: number, all: JobView[], unfolded: boolean): Box {
  const urgent = new Set(all.toSorted((a, b) => urgency(statusOf(a)) - urgency(statusOf(b))).slice(0, SHOWN));
  const shown = unfolded ? all : all.filter((job) => urgent.has(job));
  const captions = Number(all.length > 1) + Number(all.length > SHOWN);
  const height = shown.length * ROW_PX + captions * CAPTION_PX + BORDERS_PX;
  return { node, needs: all[0]?.needs ?? [], height, all, shown };
}

export function Graph({ jobs }: { jobs: JobView[] }) {
  const [unfolded, setUnfolded] = useState<ReadonlySet<number>>(new Set());
  const [pointed, setPointed] = useState<number>();
  const byNode = Map.groupBy(jobs, ({ node }) => node);
  const boxes = [...byNode].map(([node, all]) => boxOf(node, all, unfolded.has(node)));
  const shape = JSON.stringify(boxes.map(({ node, needs, height }) => [node, needs, height]));
  // biome-ignore lint/correctness/useExhaustiveDependencies: jobs change every second, and their shape seldom
  const { width, height, edges, boxes: places } = useMemo(() => arrange(boxes), [shape]);

  return (
    <Scroller label="Job graph">
      <div className="graph">
        <svg width={width} height={height} aria-hidden="true">
          {edges.map(({ from, to, path }) => (
            <path
              key={`${from} ${to}`}
              d={path}
              className={from === pointed || to === pointed ? 'lit' : undefined}
            />
          ))}
        </svg>
        {boxes.map(({ node, all, shown }) => (
          <div
            key={node}
            className={`box ${all.some(({ conclusion }) => conclusion === 'failure') ? 'failed' : ''}`}
            style={{ ...places.get(node), minWidth: BOX_WIDTH }}
            onPointerEnter={() => setPointed(node)}
            onPointerLeave={() => setPointed(undefined)}
          >
            {all.length > 1 && (
              <div className="caption">
                <span>{all[0]?.key}</span>
                {all.filter(({ state }) => state === 'completed').length} of {all.length}
              </div>
            )}
            {shown.map((job) => (
              <JobLink key={job.id} job={job} />
            ))}
            {all.length > SHOWN && (
              <button
                type="button"
                className="caption"
                onClick={() => setUnfolded(unfolded.symmetricDifference(new Set([node])))}
              >
                {unfolded.has(node) ? 'Show fewer' : `Show ${all.length - SHOWN} more`}
              </button>
            )}
          </div>
        ))}
      </div>
    </Scroller>
  );
}
