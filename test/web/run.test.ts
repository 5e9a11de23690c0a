import { expect, test } from 'vitest';
import { captionOf } from '../../cells/ci/runs/summary.ts';
import { Tree } from '../../cells/ci/runs/tree.ts';
import { shownNeeds } from '../../cells/ci/views/view.ts';
import { busiestOf, pointsOf } from '../../web/operator/share-history.ts';
import { spansOf, totalsOf } from '../../web/run/critical-path.ts';
import { arrange, directNeeds } from '../../web/run/layout.ts';

function job(name, node, needs, [queuedAt, startedAt, endedAt] = [], id = `r-${node}-0`) {
  return { id, name, node, needs, queuedAt, startedAt, endedAt, state: endedAt ? 'completed' : 'running' };
}

const criticalOf = (jobs, now = 0) =>
  spansOf({ id: 'r', createdAt: 0, jobs }, now).filter(({ critical }) => critical);

test('the critical path goes back from the last job by whichever need ended last, through a skipped one', () => {
  const path = criticalOf([
    job('build', 1, [], [1, 3, 10]),
    job('quick', 2, [1], [10, 11, 12]),
    job('slow', 2, [1], [10, 20, 30]),
    job('long, but not needed', 3, [], [1, 2, 35]),
    job('skipped', 4, [2]),
    job('deploy', 5, [1, 4], [36, 37, 40]),
  ]);
  expect(path.map(({ job }) => job.name)).toEqual(['build', 'slow', 'deploy']);
  expect(totalsOf(path)).toEqual({ held: 7, queued: 13, running: 20 });
});

test('a job that a re-run kept takes none of its time, and a running one lasts until now', () => {
  const path = criticalOf([job('kept', 1, [], [-9, -8, -7], 'q-1-0'), job('again', 2, [1], [1, 2])], 50);
  expect(totalsOf(path)).toEqual({ held: 1, queued: 1, running: 48 });
});

test('the graph draws no need that another implies, and puts each job as early as it can start', () => {
  const shapes = [[], [0], [1, 0], [0], [2, 3, 0]].map((needs, node) => ({ node, needs, height: 30 }));
  expect(directNeeds(shapes).map((edge) => edge.join('>'))).toEqual(['0>1', '1>2', '0>3', '2>4', '3>4']);
  const lefts = [...arrange(shapes).boxes.values()].map(({ left }) => left);
  const columns = [...new Set(lefts)].sort((a, b) => a - b);
  expect(lefts.map((left) => columns.indexOf(left))).toEqual([0, 1, 2, 1, 3]);
});

test("a reusable workflow's first jobs need what its caller needs, and its last ones stand for it", () => {
  const node = (number, parent, needs) => ({ number, needs, legs: [{}], parent: { node: parent, leg: 0 } });
  const nodes = [
    { number: 0, needs: [], legs: [{}] },
    node(1, 0, []),
    node(2, 0, [1]),
    node(3, 0, [2]),
    node(4, 2, []),
    node(5, 2, [4]),
  ];
  const tree = new Tree({ nodes });
  expect([1, 4, 5, 3].map((number) => shownNeeds(tree, tree.node(number)))).toEqual([[], [1], [4], [5]]);
});

test("a run's caption is its pull request's title or its commit's subject, whatever the payload holds", () => {
  const subjectOf = (event) => captionOf({ actor: 'ada', event }).subject;
  expect(subjectOf({ head_commit: { message: 'Fix it\n\nBecause' }, pull_request: 7 })).toBe('Fix it');
  expect(subjectOf({ head_commit: null, pull_request: { title: 'x'.repeat(500) } })).toHaveLength(100);
  expect(subjectOf(undefined)).toBeUndefined();
});

test('a share is averaged over the last looks, and an older one drops out', () => {
  const look = (at, a, b) => ({
    at,
    pools: [
      {
        pool: 'p',
        running: a + b,
        tenants: [
          { tenant: 'a', running: a, due: 2 },
          { tenant: 'b', running: b, due: 2 },
        ],
      },
    ],
  });
  const points = pointsOf([look(0, 4, 0), look(2000, 2, 2), look(60_000, 1, 3)], 'p');
  expect(points.map(({ shares }) => shares.get('a'))).toEqual(
    [1, 0.75, 0.25].map((running) => ({ running, due: 0.5 })),
  );
  expect(busiestOf(points, 1)).toEqual(['a']);
});
