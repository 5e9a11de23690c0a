import { expect, test } from 'vitest';
import { describeEvent } from '../../cli/event/event.ts';
import { payloadFor } from '../../cli/event/payload.ts';
import { openRepository } from '../../cli/repository/repository.ts';
import { commitWorkingTree } from '../../cli/snapshot/working-tree.ts';
import { eventNames } from '../../workflow/parse/events.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { workflow } from '../cells/fixtures.ts';
import { departuresFromSchema } from '../webhooks/schemas.ts';
import { CI, sandbox } from './sandbox.ts';

/** GitHub describes no webhook for these. */
const UNDESCRIBED = ['image_version', 'pull_request_comment', 'schedule', 'workflow_call'];

test("every event's default payload fits GitHub's description of its webhook", async () => {
  const box = sandbox({ a: 'one' });
  box.git('switch -c topic');
  box.write({ a: 'two' });
  const repository = await openRepository(box.repo);
  await using commit = await commitWorkingTree(repository);
  const departures = [];
  for (const event of eventNames().filter((name) => !UNDESCRIBED.includes(name))) {
    const described = await describeEvent({ event, given: {} }, repository, commit);
    const payload = payloadFor(
      parseWorkflow(CI, workflow({ a: {} }, { on: event })),
      event,
      described.payload,
    );
    const webhook = event.replace('_target', '');
    const action = event === 'repository_dispatch' ? 'sample' : payload.action;
    const sent = JSON.parse(JSON.stringify(payload));
    departures.push(...departuresFromSchema(action ? `${webhook}.${action}` : webhook, sent));
  }
  // Only an App's webhook names an installation, and a workflow's payload does not.
  expect(departures).toEqual(["repository_dispatch.sample must have required property 'installation'"]);
});
