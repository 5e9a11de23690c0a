/** What the API's schemas refuse is told in the command's own terms. None of these gets as far as a server. */
import { expect, test, vi } from 'vitest';
import { reportError } from '../../cli/display/report-error.ts';
import { createProgram } from '../../cli/program.ts';

const POOL = 'pool add linux --label a';

test.for([
  ['tenant add Acme', 'NAME: a tenant name is 1 to 39 lower-case letters, digits or hyphens'],
  ['runs --repo app', '--repo: a repository is written owner/name'],
  ['secret set KEY=hunter2', 'NAME: a name is letters, digits and _, and does not start with a digit'],
  [`${POOL} --warm 60`, '--warm: it must be at most 15'],
  [`${POOL} --memory-mb 1`, '--memory-mb: it must be at least 6'],
  [`${POOL} --disk sda --disk-mbps 5`, '--disk: a device is written like /dev/nvme0n1'],
  [`${POOL} --provider ec2:m7g.large:cheap`, '--provider: it must be one of spot, on-demand'],
  [`${POOL},`, '--label: it cannot be empty'],
  [`token create --tenant acme --name ${'x'.repeat(101)}`, '--name: it must have at most 100 characters'],
  ['hook add chat --url http://127.0.0.1:1', "URL: a hook's URL starts with https:// or http://"],
  [
    'hook add https://a.invalid --event issues',
    '--event: it must be one of push, create, delete, release, pull_request, pull_request_review, pull_request_review_comment, issue_comment, merge_group, workflow_run, workflow_job',
  ],
  ['github setup --github-url ghe', '--github-url: it must be a URL, such as https://example.com'],
])('%s', async ([args, message]) => {
  using printed = vi.spyOn(console, 'error').mockImplementation(() => {});
  const chosen = vi.fn();
  const program = await createProgram(args.split(' ')[0], () => {});
  const code = await program
    .hook('preAction', (_, command) => void chosen(command))
    .parseAsync(args.split(' '), { from: 'user' })
    .catch((error) => reportError(error, chosen.mock.lastCall[0]));
  expect([code, printed.mock.calls]).toEqual([2, [[`waggle: ${message}`]]]);
});
