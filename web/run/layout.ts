/** Where a run's jobs go in its graph. A matrix is one box. Pure. */
import { graphlib, layout } from '@dagrejs/dagre';

export interface Shape {
  node: number;
  needs: number[];
  height: number;
}

export const BOX_WIDTH = 224;

interface Layout {
  width: number;
  height: number;
  boxes: Map<number, { left: number; top: number }>;
  edges: { from: number; to: number; path: string }[];
}

interface Point {
  x: number;
  y: number;
}

/** Without the needs that another need implies, which would only add lines. */
export function directNeeds(shapes: Pick<Shape, 'node' | 'needs'>[]): [from: number, to: number][] {
  const needsOf = new Map(shapes.map(({ node, needs }) => [node, needs]));
  return shapes.flatMap(({ node, needs }) => {
    const implied = new Set(needs.flatMap((need) => needsOf.get(need) ?? []));
    for (const each of implied) for (const need of needsOf.get(each) ?? []) implied.add(need);
    return needs
      .filter((need) => needsOf.has(need) && !implied.has(need))
      .map((need): [number, number] => [need, node]);
  });
}

export function arrange(shapes: Shape[]): Layout {
  const graph = new graphlib.Graph();
  // This ranking pushes boxes towards the arrows' ends. With the arrows reversed, each job stands as early as it can start.
  graph.setGraph({
    rankdir: 'RL',
    ranker: 'longest-path',
    nodesep: 14,
    ranksep: 48,
    edgesep: 8,
    marginx: 20,
    marginy: 20,
  });
  for (const { node, height } of shapes.toReversed())
    graph.setNode(String(node), { width: BOX_WIDTH, height });
  const links = directNeeds(shapes);
  for (const [from, to] of links.toReversed()) graph.setEdge(String(to), String(from), {});
  layout(graph);

  const centre = (node: number): Point => graph.node(String(node));
  const { width = 0, height = 0 } = graph.graph();
  return {
    width,
    height,
    boxes: new Map(
      shapes.map(({ node, height }) => [
        node,
        { left: centre(node).x - BOX_WIDTH / 2, top: centre(node).y - height / 2 },
      ]),
    ),
    edges: links.map(([from, to]) => {
      const bends: Point[] = graph.edge(String(to), String(from)).points.toReversed();
      // Dagre bends an edge between the columns and within each one that it passes. The latter keep it clear of boxes.
      const passed = bends.slice(1, -1).filter((_, index) => index % 2 === 1);
      return { from, to, path: pathThrough([centre(from), ...passed, centre(to)]) };
    }),
  };
}

/** Level across each column, and curved between them. */
function pathThrough(centres: Point[]): string {
  const half = BOX_WIDTH / 2;
  const curves = centres.flatMap((to, index) => {
    const from = centres[index - 1];
    if (!from) return [];
    const middle = (from.x + to.x) / 2;
    const start = `${index === 1 ? 'M' : 'L'}${from.x + half},${from.y}`;
    return `${start}C${middle},${from.y} ${middle},${to.y} ${to.x - half},${to.y}`;
  });
  return curves.join('');
}
