import type { Command } from 'commander';
import type { Exit } from './options.ts';
import { registerCatalog } from './repo/catalog.ts';
import { registerDeployKeys } from './repo/deploy-keys.ts';
import { registerHistory } from './repo/history.ts';
import { registerImport } from './repo/import.ts';
import { registerMirror } from './repo/mirror.ts';

export function register(program: Command, exit: Exit): void {
  const repo = program
    .command('repo')
    .description('create and manage the Git repositories that Waggle hosts');
  registerCatalog(repo);
  registerImport(repo, exit);
  registerMirror(repo, exit);
  registerHistory(repo, exit);
  registerDeployKeys(repo);
}
