import { type Position, refuse } from '../core/problem.ts';

/** `text` is the reference as written. A `path` has no leading `./`, and is empty for the root. */
export type Uses = LocalUses | SelfUses | RemoteUses | DockerUses;
export type WorkflowUses = Exclude<Uses, DockerUses>;

/** `./path`: for a step, in the workspace as it is when the step starts. */
interface LocalUses {
  kind: 'local';
  path: string;
  text: string;
}

/** `$/path`: in the repository and commit that the referring file came from. */
interface SelfUses {
  kind: 'self';
  path: string;
  text: string;
}

interface RemoteUses {
  kind: 'remote';
  owner: string;
  repo: string;
  path: string;
  ref: string;
  text: string;
}

interface DockerUses {
  kind: 'docker';
  image: string;
  text: string;
}

const NAME = /^(?!\.\.?$)[\w.][\w.-]*$/;
/** What git forbids in a ref, and a leading hyphen, which a command line would take for an option. */
const BAD_REF = /^$|^[-/]|[\p{Cc} ~^:?*[\\@]|\.\.|\/\/|[./]$/u;

export function parseUses(text: string, at: Position): Uses {
  const malformed = (cause: string): never => refuse(at, `"uses: ${text}" ${cause}`);
  const confined = (parts: string[]): string =>
    parts.includes('..') ? malformed('leaves its repository') : parts.join('/');

  if (/\p{Cc}/u.test(text)) malformed('has a control character in it');
  if (text.startsWith('docker://')) {
    const image = text.slice('docker://'.length);
    return /^[\w[]\S*$/.test(image) ? { kind: 'docker', image, text } : malformed('names no valid image');
  }
  // As on GitHub, a local action may lie beside the workspace: `./../tools`.
  if (/^\.[/\\]/.test(text)) return { kind: 'local', path: segments(text).join('/'), text };
  if (text.startsWith('$/')) {
    if (text.includes('@')) malformed('cannot have a ref: $/ means the commit that this file came from');
    return { kind: 'self', path: confined(segments(text.slice(2))), text };
  }

  const [location = '', ref, ...excess] = text.split('@');
  const [owner = '', repo = '', ...path] = segments(location);
  if (ref === undefined || excess.length > 0 || !NAME.test(owner) || !NAME.test(repo)) {
    return malformed('is not owner/repo[/path]@ref, ./path, $/path or docker://image');
  }
  if (BAD_REF.test(ref)) malformed('needs a branch, tag or commit after the @');
  return { kind: 'remote', owner, repo, path: confined(path), ref, text };
}

export function parseWorkflowUses(text: string, at: Position): WorkflowUses {
  const uses = parseUses(text, at);
  if (uses.kind === 'docker' || !/\.ya?ml$/i.test(uses.path)) {
    refuse(at, `"uses: ${text}" is not a workflow file. A job calls a workflow; an action goes in a step`);
  }
  if (uses.path.split('/').includes('..')) refuse(at, `"uses: ${text}" leaves its repository`);
  return uses;
}

function segments(path: string): string[] {
  return path.split(/[/\\]/).filter((segment) => segment !== '' && segment !== '.');
}
