// Expressions can read secrets, and take them apart or quote them in an error.

import { WorkflowError } from '../../workflow/core/problem.ts';
import type { Scope } from '../../workflow/expressions/evaluate.ts';
import type { Masker } from '../output/mask.ts';

/** Runs an evaluation so that what it makes of a secret is masked too. */
export function maskingExpressions<T>(masker: Masker, evaluate: (hooks: Pick<Scope, 'onParse'>) => T): T {
  const onParse = (text: string, parts: unknown): void => {
    const maskPart = masker.partsOf(text);
    if (maskPart) for (const part of textsIn(parts)) maskPart(part);
  };
  try {
    return evaluate({ onParse });
  } catch (error) {
    throw error instanceof WorkflowError ? error.masked((message) => masker.mask(message)) : error;
  }
}

function textsIn(value: unknown): string[] {
  return typeof value === 'object' && value !== null
    ? Object.values(value).flatMap(textsIn)
    : [String(value)];
}
