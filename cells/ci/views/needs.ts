/** What a job waits for, among the jobs that are shown: a reusable workflow stands for its own jobs. Pure. */
import type { Node } from '../runs/run.ts';
import { addressesOf, type Tree } from '../runs/tree.ts';

/** Node numbers. A callee's first jobs need what their caller needs. */
export function shownNeeds(tree: Tree, node: Node): number[] {
  if (node.needs.length === 0) return node.parent ? shownNeeds(tree, tree.node(node.parent.node)) : [];
  return [...new Set(node.needs.flatMap((need) => lastOf(tree, tree.node(need))))];
}

/** The shown nodes with whose end this one ends. */
function lastOf(tree: Tree, node: Node): number[] {
  if (node.legs.length === 0) return [node.number];
  return addressesOf(node).flatMap((address) => {
    const inner = tree.children(address);
    if (inner.length === 0) return node.number;
    const needed = new Set(inner.flatMap(({ needs }) => needs));
    return inner.filter(({ number }) => !needed.has(number)).flatMap((last) => lastOf(tree, last));
  });
}
