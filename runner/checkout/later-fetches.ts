// A later step's `git fetch origin`, in a run from a snapshot. The real origin lacks the commit that is being tested,
// and a private one would want credentials, so the snapshot answers in its place.
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Git } from '../git/git.ts';
import type { CheckoutInputs } from './inputs.ts';
import type { Source } from './source.ts';

const NO_PUSH =
  'origin stands for the snapshot of this run, and takes no push. To push, give actions/checkout a token or an ssh-key.';

/** A remote helper, as gitremote-helpers(7) describes them. `url.*.insteadOf` would hide the address from tools that read it. */
const HELPER = `read -r _; printf 'connect\\n\\n'; read -r _ service
[ "$service" = git-upload-pack ] || { echo '${NO_PUSH}' >&2; exit 1; }
echo; GIT_PROTOCOL=version=2 exec git upload-pack "$(git config waggle.snapshot)" #`;

/** The setting that leads to the snapshot. It holds only until a step gives the remote another address. */
export function redirectKey(origin: string): string {
  return `includeIf.hasconfig:remote.*.url:${origin}.path`;
}

export async function redirectFetches(
  git: Git,
  { origin, snapshot, token }: Source,
  inputs: CheckoutInputs,
): Promise<void> {
  // A part of the history would answer worse than the real origin does, and credentials are meant for that one.
  if (!snapshot || snapshot.shallow.size > 0 || token || inputs['ssh-key']) return;
  // Beside the snapshot, so that git ignores the setting wherever that cannot be seen, as in a container.
  const file = join(dirname(snapshot.directory), 'snapshot.config');
  const settings = [
    '[remote "origin"]\nvcs = snapshot',
    `[alias]\nremote-snapshot = ${JSON.stringify(`!${HELPER}`)}`,
    `[waggle]\nsnapshot = ${JSON.stringify(snapshot.directory)}\n`,
  ];
  await writeFile(file, settings.join('\n'));
  await git(['config', '--local', redirectKey(origin), file]);
}
