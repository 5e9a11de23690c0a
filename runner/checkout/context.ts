import type { JsonObject, Strings } from '../../protocol/core/names.ts';
import type { GitOptions } from '../git/git.ts';
import type { OwnRepository, Snapshot } from '../git/snapshot.ts';
import type { JobLog } from '../output/job-log.ts';

/** What a checkout needs of its job and its step. */
export interface CheckoutContext extends GitOptions {
  /** The environment that the step's own git would have. */
  variables: Strings;
  /** False for a fork's job. */
  trusted: boolean;
  log: JobLog;
  workspace: string;
  temp: string;
  own: OwnRepository;
  /** The `github` context. */
  github: JsonObject;
  token: {
    readonly value: string;
    /** A file of git settings that sends `token` to `url`, and that is rewritten when the token is renewed. */
    writeGitFile(file: string, token: string, url: string): Promise<void>;
    removeGitFile(file: string): Promise<void>;
  };
  /** A run that came from a git host has none. */
  snapshot?: () => Promise<Snapshot>;
}
