/** A run's artifacts on a server. */

import type { Command } from 'commander';
import { listArtifacts } from '../../protocol/ci/artifacts.ts';
import { size } from '../../protocol/core/numbers.ts';
import { BadInput } from '../core/bad-input.ts';
import { oneLine } from '../display/text.ts';
import { saveArtifacts } from '../run/artifact-files.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { connect } from '../session/server.ts';
import { withRequest } from './options.ts';

export function register(program: Command): void {
  const artifact = program.command('artifact').description("list or download a run's artifacts");
  const onRun = (name: string) =>
    withRequest(artifact.command(name)).argument('<RUN>', 'a run\'s id, as "run" prints it');

  onRun('list').description("list a run's artifacts").action(list);
  onRun('download')
    .description('save artifacts as they were uploaded, which usually is as NAME.zip')
    .argument('[NAME...]', 'which ones (default: all)')
    .option('--dir <DIR>', 'where to save them', '.')
    .option('--force', 'replace files that are there')
    .action(download);
}

async function list(run: string, options: RequestOptions): Promise<void> {
  const listed = await ask(options, listArtifacts, { run });
  const lines = listed.artifacts.map(
    ({ name, bytes, expiresAt }) => `${name}  ${size(bytes)}  until ${new Date(expiresAt).toISOString()}`,
  );
  answer(options, listed, lines.length > 0 ? lines : [`Run ${run} has no artifacts`]);
}

async function download(
  run: string,
  names: string[],
  options: RequestOptions & { dir: string; force?: boolean },
): Promise<void> {
  const { artifacts } = await ask(options, listArtifacts, { run });
  const missing = names.find((wanted) => !artifacts.some(({ name }) => name === wanted));
  if (missing !== undefined || artifacts.length === 0) {
    const has = artifacts.map(({ name }) => `"${name}"`).join(', ') || 'none';
    throw new BadInput(oneLine(`run ${run} has no artifact${missing ? ` "${missing}"` : ''}. It has ${has}`));
  }
  const wanted = artifacts.filter(({ name }) => names.length === 0 || names.includes(name));
  const files = await saveArtifacts(connect(options, 'tenant'), run, wanted, options);
  answer(
    options,
    { files },
    files.map(({ path }) => `Saved ${path}`),
  );
}
