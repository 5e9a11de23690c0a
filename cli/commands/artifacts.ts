/** A run's artifacts on a server. */
import { listArtifacts } from '../../protocol/ci/artifacts.ts';
import { size } from '../../protocol/core/numbers.ts';
import { BadInput } from '../core/bad-input.ts';
import { oneLine } from '../display/text.ts';
import { saveArtifacts } from '../run/artifact-files.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { connect } from '../session/server.ts';

export async function list(run: string, options: RequestOptions): Promise<void> {
  const listed = await ask(options, listArtifacts, { run });
  const lines = listed.artifacts.map(
    ({ name, bytes, expiresAt }) => `${name}  ${size(bytes)}  until ${new Date(expiresAt).toISOString()}`,
  );
  answer(options, listed, lines.length > 0 ? lines : [`Run ${run} has no artifacts`]);
}

export async function download(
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
