import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type * as z from 'zod';
import { getEvent } from '../../protocol/ci/events.ts';
import { type DispatchInput, dispatchWorkflow, listDispatchable } from '../../protocol/ci/github.ts';
import { BadInput } from '../core/bad-input.ts';
import { splitPair } from '../core/named-values.ts';
import { describeOutcome } from '../display/events.ts';
import { columns } from '../display/text.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { repeatable, withRequest } from './options.ts';

interface Options extends RequestOptions {
  repo: string;
  ref?: string;
  input?: string[];
}

const POLL_MS = 250;
const POLLS = 120;

export function register(program: Command): void {
  withRequest(program.command('dispatch'))
    .summary('start a workflow of a repository on GitHub')
    .description(
      'Starts a workflow that has "on: workflow_dispatch", as it is on GitHub, and prints its run. Without WORKFLOW, lists those workflows and their inputs.',
    )
    .argument('[WORKFLOW]', 'its file, such as deploy.yml')
    .requiredOption('--repo <OWNER/NAME>', 'the repository')
    .option('--ref <REF>', 'a branch or tag (default: the default branch)')
    .option('--input <K=V>', 'an input of the workflow (repeatable)', repeatable)
    .action(dispatch);
}

async function dispatch(workflow: string | undefined, options: Options): Promise<void> {
  const { repo: repository, ref, input = [] } = options;
  if (workflow === undefined) return list(options);
  const inputs = Object.fromEntries(input.map((pair) => splitPair('--input', pair)));
  const { id: event } = await ask(options, dispatchWorkflow, {
    id: randomUUID(),
    repository,
    workflow,
    ref,
    inputs,
  });

  let view = await ask(options, getEvent, { event });
  for (let polls = 0; view.state === 'waiting' && polls < POLLS; polls++) {
    await sleep(POLL_MS);
    view = await ask(options, getEvent, { event });
  }
  if (view.state === 'waiting') {
    return answer(options, { event }, [
      `Event ${event} ${describeOutcome(view)}. "waggle why ${event}" names its run later`,
    ]);
  }
  const [run] = view.runs;
  if (!run) throw new BadInput(describeOutcome(view));
  answer(options, { event, run }, [`Started ${run}`]);
}

async function list(options: Options): Promise<void> {
  if (options.input) throw new BadInput('--input is for one workflow: name it');
  const view = await ask(options, listDispatchable, { repository: options.repo, ref: options.ref });
  const rows = view.workflows.map(({ file, name, inputs }) => [
    file,
    name,
    inputs.map(describeInput).join(', '),
  ]);
  answer(options, view, columns(['WORKFLOW', 'NAME', 'INPUTS'], rows));
}

function describeInput({
  name,
  type,
  options,
  required,
  default: usual,
}: z.infer<typeof DispatchInput>): string {
  const values = type === 'choice' ? options.join('|') : type;
  return `${name}=${values}${usual ? ` (default: ${usual})` : required ? ' (required)' : ''}`;
}
