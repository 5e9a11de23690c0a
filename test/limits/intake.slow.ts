/** Intake reads workflows in turns. The clock here is the test's: it moves only when a workflow is parsed. */
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { countersOf } from '../../cells/ci/intake/start-runs.ts';
import { readRun } from '../../cells/ci/runs/store.ts';
import { TURNS, Turns } from '../../cells/platform/runtime/turns.ts';
import { create } from '../../functions/intake.ts';
import { getEvent, Submission } from '../../protocol/ci/events.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { workflow } from '../cells/fixtures.ts';
import { startTestStack, submission, type TestStack } from '../support/stack.ts';
import { cellOf, range } from './fixtures.ts';

vi.mock('../../workflow/parse/parse.ts', { spy: true });
const actual = await vi.importActual<{ parseWorkflow }>('../../workflow/parse/parse.ts');

let stack: TestStack;
beforeAll(async () => {
  stack = await startTestStack({ functions: ['api'], settings: { breaker: { slowCallMs: 1e9 } } });
});
afterAll(() => stack.stop());

/** One instance of the function. A file whose name begins with `slow` takes `parseMs`. */
function intake(parseMs: number) {
  let now = Date.now();
  const slowlyRead: string[] = [];
  vi.mocked(parseWorkflow).mockImplementation((file, ...rest) => {
    if (file.startsWith('slow')) now += slowlyRead.push(file) && parseMs;
    return actual.parseWorkflow(file, ...rest);
  });
  onTestFinished(() => void vi.mocked(parseWorkflow).mockReset());
  const cell = cellOf(stack, { now: () => now, sleep: async () => {} });
  const send = vi.spyOn(cell.queues, 'send');
  const handler = create(cell);

  /** Returns the messages that it put back. */
  async function invoke(messages) {
    send.mockClear();
    const Records = messages.map((message, n) => ({ messageId: `${n}`, body: JSON.stringify(message) }));
    expect(await handler({ Records }, {})).toEqual({ batchItemFailures: [] });
    return send.mock.calls.flatMap(([queue, sent]) =>
      queue === 'intake' ? sent.map(({ message }) => message) : [],
    );
  }
  return { cell, invoke, slowlyRead };
}

const filesOf = (names, rest?) => {
  const files = Object.fromEntries(names.map((name) => [name, workflow({ a: {} }, rest)]));
  return { files, workflows: names };
};

async function submitted(tenant, overrides) {
  return { tenant: tenant.name, repository: 'acme/app', event: await tenant.submit('', overrides) };
}

const viewOf = ({ client }, { event }) => client.call(getEvent, { event });

test("one tenant's slow events share a turn, another's starts in that invocation, and each run starts once", async () => {
  const { cell, invoke, slowlyRead } = intake(TURNS.tenantMs / 2);
  // With as many as it may start: a later turn is no further event.
  const [loud, quiet] = [await stack.addTenant({ eventLimit: 9 }), await stack.addTenant()];
  const slow = await Promise.all(
    range(9).map((n) => submitted(loud, filesOf(range(3).map((k) => `slow-${n}-${k}`)))),
  );
  const quick = await submitted(quiet, filesOf(['a', 'b']));

  let left = await invoke([...slow, quick]);
  expect(slowlyRead).toHaveLength(2);
  expect(left).toHaveLength(9);
  expect((await viewOf(quiet, quick)).runs).toHaveLength(2);
  expect((await viewOf(loud, slow[0])).reason).toContain('its workflows are read in turns');

  let invocations = 1;
  for (; left.length > 0 && invocations < 20; invocations++) left = await invoke(left);
  expect(invocations).toBe(Math.ceil(27 / 2));
  const runs = (await Promise.all(slow.map((message) => viewOf(loud, message)))).flatMap(({ runs }) => runs);
  const stored = await Promise.all(runs.map((id) => readRun(cell, loud.name, id)));
  expect(stored.map(({ file, number }) => `${file} #${number}`)).toEqual(
    range(9).flatMap((n) => range(3).map((k) => `slow-${n}-${k} #1`)),
  );
});

test('ten tenants with slow events leave the invocation time to end', async () => {
  const { invoke, slowlyRead } = intake(TURNS.invocationMs / 2);
  const messages = await Promise.all(
    range(10).map(async (n) => submitted(await stack.addTenant(), filesOf([`slow-${n}`]))),
  );
  expect(await invoke(messages)).toHaveLength(8);
  expect(slowlyRead).toHaveLength(2);
});

test("an event's turns share one budget for its filters, and keep what was passed over", async () => {
  const { invoke } = intake(TURNS.tenantMs);
  const tenant = await stack.addTenant();
  // Matching one of them takes about two thirds of it.
  const on = { push: { paths: Array(3).fill(`${'*a'.repeat(100)}b`) } };
  const message = await submitted(tenant, {
    ...filesOf(['slow-a', 'slow-b'], { on }),
    changedFiles: Array(100).fill('a'.repeat(1000)),
  });
  expect(await invoke(await invoke([message]))).toEqual([]);
  expect((await viewOf(tenant, message)).passedOver).toMatchObject([
    { file: 'slow-a', broken: false },
    { file: 'slow-b', reason: expect.stringContaining('take too long to match') },
  ]);
});

test('in a move, the workflows that a turn leaves unread are given numbers unseen', () => {
  const { cell, slowlyRead } = intake(TURNS.tenantMs);
  const event = Submission.parse(submission('', filesOf(['slow-a', 'slow-b', 'slow-c'], { on: 'release' })));
  expect(countersOf(cell, event, new Turns(cell.clock).of('acme'))).toHaveLength(2);
  expect(slowlyRead).toEqual(['slow-a']);
});
