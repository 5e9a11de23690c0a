import { LRUCache } from 'lru-cache';
import type { Workflow } from '../../workflow/model.ts';
import { parseWorkflow } from '../../workflow/parse.ts';
import type { Cell } from '../cell.ts';
import { derivedId } from '../ids.ts';
import { perCell } from '../store/cached.ts';
import { Corrupt } from '../store/errors.ts';

const parsed = perCell(() => new LRUCache<string, Workflow>({ max: 200, maxSize: 4 << 20 }));

/** A repository's workflows seldom change, and parsing one takes longer than all else that a handler computes. */
export function workflowIn(cell: Cell, files: Record<string, string>, file: string): Workflow {
  const source = Object.hasOwn(files, file) ? files[file] : undefined;
  if (source === undefined) throw new Corrupt(`workflow ${file}`);
  const key = derivedId(26, file, source);
  const workflow = parsed(cell).get(key) ?? parseWorkflow(file, source);
  parsed(cell).set(key, workflow, { size: source.length });
  return workflow;
}
