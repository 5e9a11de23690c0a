import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { portabilityWarnings } from '../../workflow/lint/portability.ts';
import { workflowSlips } from '../../workflow/lint/slips.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { calledFile, inputValue, loadCalls } from '../../workflow/plan/call.ts';
import { githubContext } from '../../workflow/plan/github-context.ts';
import { previewRun } from '../../workflow/plan/preview.ts';
import { dispatchInputs } from '../../workflow/plan/trigger.ts';

const ROOT = join(import.meta.dirname, '../../../shared/workflows');

const files = existsSync(ROOT)
  ? readdirSync(ROOT, { recursive: true, encoding: 'utf8' }).filter((path) => /\.ya?ml$/.test(path))
  : [];

const read = (path) => (existsSync(join(ROOT, path)) ? readFileSync(join(ROOT, path), 'utf8') : undefined);
const parse = (path, source = read(path)) => parseWorkflow(`.github/workflows/${basename(path)}`, source);

/** Text that does for a version, a name and JSON alike. */
const sample = ({ type, options }) => ({ boolean: 'true', number: '1', choice: options[0] })[type] ?? '1';

function preview(path, event) {
  const project = path.split('/')[0];
  const workflow = parse(path);
  const local = workflow.jobs.filter((job) => job.kind === 'call' && job.uses.kind !== 'remote');
  const calls = loadCalls({ ...workflow, jobs: local }, (key) => read(join(project, basename(key))));
  for (const job of local) expect(calls.has(calledFile(workflow.file, job))).toBe(true);

  const required = (inputs) =>
    Object.fromEntries(inputs.filter((i) => i.required).map((i) => [i.name, sample(i)]));
  let inputs = {};
  if (event === 'workflow_dispatch')
    inputs = dispatchInputs(workflow, required(workflow.dispatchInputs)).inputs;
  if (event === 'workflow_call') {
    const defaults = workflow.callable.inputs.map((i) => [
      i.name,
      inputValue(i, i.default, { contexts: {} }),
    ]);
    inputs = { ...Object.fromEntries(defaults), ...required(workflow.callable.inputs) };
  }
  const github = githubContext({
    repository: project.replace('__', '/'),
    event,
    payload: { issue: { number: 1 }, pull_request: event.startsWith('pull_') ? { number: 1 } : undefined },
    ref: 'refs/heads/main',
    sha: 'a'.repeat(40),
    actor: 'octocat',
    workflow,
    runId: '1',
    runNumber: 1,
    runAttempt: 1,
  });
  return previewRun(workflow, { github, vars: {}, inputs, calls });
}

describe('the workflows of public projects', () => {
  test("express's ci.yml has 20 jobs", ({ skip }) => {
    skip(files.length === 0, `${ROOT} is absent`);
    const jobs = preview('expressjs__express/ci.yml', 'push');
    expect(jobs.map(({ state }) => state)).toEqual(Array(20).fill('planned'));
  });

  test.for(files)('%s parses, and previews for each of its events', (path) => {
    const workflow = parse(path);
    for (const event of workflow.on.keys())
      expect(preview(path, event).length).toBeGreaterThanOrEqual(workflow.jobs.length);
    expect(workflow.jobs.flatMap((job) => job.unsupported ?? [])).toEqual([]);
  });

  test('have no slips but three matrix keys that their jobs do lack', ({ skip }) => {
    skip(files.length === 0, `${ROOT} is absent`);
    const slips = files.flatMap((path) =>
      workflowSlips(parse(path), read(path)).map(({ message }) => `${path} ${message.split(' ')[0]}`),
    );
    expect(slips).toEqual(
      ['rustflags', 'target', 'rust'].map((key) => `tokio-rs__tokio/ci.yml matrix.${key}`),
    );
  });

  test.for(files)('%s means the same with a byte-order mark and CRLF', (path) => {
    const windows = parse(path, `\uFEFF${read(path).replaceAll('\n', '\r\n')}`);
    expect(windows).toEqual(parse(path));
    expect(portabilityWarnings(windows)).toEqual(portabilityWarnings(parse(path)));
  });
});
