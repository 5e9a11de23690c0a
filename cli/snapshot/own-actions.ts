import { type Git, orNothing } from '../repository/git.ts';

const USES_OWN_ACTION = /uses['"]?\s*:\s*['"]?[.$]\//;

/** The text of the commit's own actions, if a workflow uses any, since a composite one may hold a checkout. */
export async function readOwnActions(git: Git, sha: string, workflows: string[]): Promise<string> {
  if (!workflows.some((source) => USES_OWN_ACTION.test(source))) return '';
  const files = [':(glob)**/action.yml', ':(glob)**/action.yaml'];
  const plain = ['-h', '--no-color', '--no-line-number', '--no-column', '--no-recurse-submodules'];
  return (await orNothing(git(['grep', ...plain, '-e', '', sha, '--', ...files]))) ?? '';
}
