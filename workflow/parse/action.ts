import { getActionSchema } from '@actions/workflow-parser/actions/action-schema';
import { refuse } from '../core/problem.ts';
import { field, fields, oneOrMany, type Template, textField } from '../core/template.ts';
import { parseCondition } from '../expressions/expression.ts';
import { readDocument } from './document.ts';
import type { Action, Hook } from './model.ts';
import { readSteps } from './steps.ts';

const NODE_RUNTIMES = ['node12', 'node16', 'node20', 'node24'];

/** Parses an `action.yml`. Like GitHub's runner, and unlike its Marketplace, it demands only `runs`. */
export function parseAction(file: string, source: string): Action {
  const schema = getActionSchema();
  const root = readDocument(file, source, schema, 'action-root');
  const runs = field(root, 'runs') ?? refuse(root.at, 'the action has no "runs"');
  const required = (key: string): string => textField(runs, key) ?? refuse(runs.at, `"runs" has no "${key}"`);
  const common = {
    file,
    name: textField(root, 'name'),
    inputs: fields(field(root, 'inputs')).map(({ name, value }) => ({
      name,
      default: field(value, 'default'),
      deprecationMessage: textField(value, 'deprecationMessage'),
    })),
  };

  const using = required('using').toLowerCase();
  if (NODE_RUNTIMES.includes(using)) {
    const [pre, post] = [readHook(runs, 'pre', 'pre-if'), readHook(runs, 'post', 'post-if')];
    return { kind: 'node', ...common, using, main: required('main'), pre, post };
  }
  if (using === 'docker') {
    return {
      kind: 'docker',
      ...common,
      image: required('image'),
      entrypoint: textField(runs, 'entrypoint'),
      args: field(runs, 'args'),
      env: field(runs, 'env'),
      pre: readHook(runs, 'pre-entrypoint', 'pre-if'),
      post: readHook(runs, 'post-entrypoint', 'post-if'),
    };
  }
  if (using === 'composite') {
    const items = oneOrMany(field(runs, 'steps') ?? refuse(runs.at, '"runs" has no "steps"'));
    const steps = readSteps(items, schema.getDefinition('step-if').readerContext);
    return { kind: 'composite', ...common, steps, outputs: readOutputs(root) };
  }
  const known = ['composite', 'docker', ...NODE_RUNTIMES].join(', ');
  return refuse(field(runs, 'using')?.at ?? runs.at, `"using: ${using}" is not one of ${known}`);
}

function readHook(runs: Template, entryKey: string, conditionKey: string): Hook | undefined {
  const entry = textField(runs, entryKey);
  if (entry === undefined) return undefined;
  const condition = field(runs, conditionKey) ?? { kind: 'literal', value: 'always()', at: runs.at };
  // The runner takes a hook's condition as it stands, without adding `success()`.
  return { entry, if: { ...parseCondition(condition, runs.at), impliesSuccess: false } };
}

function readOutputs(root: Template): Template {
  return {
    kind: 'mapping',
    entries: fields(field(root, 'outputs')).map(({ name, value, at }) => ({
      key: { kind: 'literal', value: name, at },
      value: field(value, 'value') ?? { kind: 'literal', value: '', at },
    })),
    at: root.at,
  };
}
