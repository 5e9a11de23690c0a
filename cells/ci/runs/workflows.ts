import { LRUCache } from 'lru-cache';
import { WorkflowError } from '../../../workflow/core/problem.ts';
import type { Workflow } from '../../../workflow/parse/model.ts';
import { parseWorkflow } from '../../../workflow/parse/parse.ts';
import { perCell } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import { Corrupt } from '../../platform/store/errors.ts';

/** A broken file is remembered too, since many workflows of one event may call it. */
interface Reading {
  result: Workflow | WorkflowError;
  weight: number;
}

const readings = perCell(
  () =>
    new LRUCache<string, Reading>({ max: 200, maxSize: 10e6, sizeCalculation: ({ weight }) => weight + 1 }),
);

/** A repository's workflows seldom change, and parsing one takes longer than all else that a handler computes. */
export function readingOf(cell: Cell, files: Record<string, string>, file: string): Reading {
  const source = Object.hasOwn(files, file) ? files[file] : undefined;
  if (source === undefined) throw new Corrupt(`workflow ${file}`);
  const key = derivedId(26, file, source);
  const reading = readings(cell).get(key) ?? tryParsing(file, source);
  readings(cell).set(key, reading);
  return reading;
}

export function workflowIn(cell: Cell, files: Record<string, string>, file: string): Workflow {
  const { result } = readingOf(cell, files, file);
  if (result instanceof WorkflowError) throw result;
  return result;
}

function tryParsing(file: string, source: string): Reading {
  const scale = { weight: 0 };
  try {
    return { result: parseWorkflow(file, source, scale), weight: scale.weight };
  } catch (error) {
    if (error instanceof WorkflowError) return { result: error, weight: scale.weight };
    throw error;
  }
}
