import { stringify } from 'yaml';
import { WorkflowError } from '../../workflow/core/problem.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { seeded } from '../support/seeded.ts';

export const NO_CONTEXTS = { github: {}, needs: {}, vars: {}, inputs: {} };

/** A job that is valid, with `settings` on top. */
export const job = (settings = {}) => ({ 'runs-on': 'ubuntu-latest', steps: [{ run: 'true' }], ...settings });

export const yamlOf = (settings = {}) =>
  stringify({ on: 'push', jobs: { a: job() }, ...settings }, { lineWidth: 0, aliasDuplicateObjects: false });

export const workflowOf = (settings = {}, file = 'ci.yml') => parseWorkflow(file, yamlOf(settings));

/** The message of the `WorkflowError` that `action` throws. Anything else fails the test. */
export function refusal(action) {
  try {
    action();
  } catch (error) {
    if (error instanceof WorkflowError) return error.message;
    throw error;
  }
  throw new Error('nothing was refused');
}

/** A seeded source of choices, so that a failing case comes again. */
export function chooser(seed) {
  const below = seeded(seed);
  return {
    below,
    one: (items) => items[below(items.length)],
    several: (least, most, make) =>
      Array.from({ length: least + below(most - least + 1) }, (_, i) => make(i)),
  };
}
