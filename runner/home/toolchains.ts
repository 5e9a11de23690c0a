// Version managers keep installed toolchains and their settings in one folder. A job gets a folder of its own, with
// links to the toolchains and copies of the settings, so that `rustup default` or `nvm alias` ends with the job.
import { existsSync, globSync, mkdirSync, statSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import type { Strings } from '../../protocol/core/names.ts';
import { createFile, readSettings, type Seeding, userConfigFolder } from './seeding.ts';

interface Manager {
  /** Names its folder. */
  variable: string;
  /** Its folder in a home, by default. */
  folder: string;
  link: string[];
  copy: string[];
  /** Its folder on the PATH. */
  programs?: string;
  /** A script that workflows source by its usual path, as in `. ~/.nvm/nvm.sh`. */
  script?: string;
  /** A file in the job's folder that differs from the user's, whose text may be empty. */
  edit?: { path: string; change(text: string): string };
}

/** pyenv and nodenv are forks of rbenv. */
function likeRbenv(name: string): Manager {
  const command = `${name.toUpperCase()}_COMMAND_PATH`;
  return {
    variable: `${name.toUpperCase()}_ROOT`,
    folder: `.${name}`,
    link: ['bin', 'libexec', 'completions', 'plugins/*', 'versions/*'],
    copy: ['version', 'shims/*'],
    programs: 'shims',
    // By its real path, since pip writes the interpreter's path into scripts that outlast the job.
    edit: {
      path: `${name}.d/which/real-path.bash`,
      change: () =>
        `[ ! -x "$${command}" ] || ${command}=$(cd -P "\${${command}%/*}" && pwd)/\${${command}##*/}\n`,
    },
  };
}

const MANAGERS: Manager[] = [
  {
    variable: 'RUSTUP_HOME',
    folder: '.rustup',
    link: ['toolchains/*'],
    copy: ['settings.toml', 'update-hashes/*'],
    // To update itself, it would look for itself in the job's ~/.cargo, and fail.
    edit: {
      path: 'settings.toml',
      change: (text) => text && `auto_self_update = "disable"\n${text.replace(/^auto_self_update.*/m, '')}`,
    },
  },
  ...['pyenv', 'rbenv', 'nodenv'].map(likeRbenv),
  {
    variable: 'NVM_DIR',
    folder: '.nvm',
    // It lists only versions that are real folders.
    link: ['nvm.sh', 'nvm-exec', 'versions/*/*/*'],
    copy: ['alias/**'],
    script: 'nvm.sh',
  },
  {
    variable: 'SDKMAN_DIR',
    folder: '.sdkman',
    link: ['bin', 'src', 'libexec', 'contrib', 'ext', 'candidates/*/*'],
    copy: ['etc/*', 'var/*'],
    script: 'bin/sdkman-init.sh',
  },
  {
    variable: 'VOLTA_HOME',
    folder: '.volta',
    link: ['bin/*', 'tools/image/*/*', 'tools/shared/*'],
    copy: ['layout.*', 'hooks.json', 'tools/user/**', 'tools/inventory/node/*-npm'],
    programs: 'bin',
  },
];

/** Returns the job's variables, and the user's `path` as the job is to have it. */
export async function shareToolchains(
  seeding: Seeding,
  path: string[],
): Promise<{ variables: Strings; path: string[] }> {
  const variables = await shareInstalls(seeding);
  const moved = new Map<string, string>();
  for (const manager of MANAGERS) {
    const users = seeding.env[manager.variable] || join(seeding.from, manager.folder);
    if (!existsSync(users)) continue;
    const jobs = join(seeding.support, manager.folder);
    await mirror(manager, users, jobs);
    variables[manager.variable] = jobs;
    const { programs, script, folder, variable } = manager;
    if (programs) moved.set(join(users, programs), join(jobs, programs));
    if (script) createFile(join(seeding.home, folder, script), `. "$${variable}/${script}"\n`);
  }
  // Workflows source it to get cargo on the PATH, where it is already.
  if (variables.RUSTUP_HOME) createFile(join(seeding.home, '.cargo/env'), '');
  return { variables, path: path.map((folder) => moved.get(folder) ?? folder) };
}

async function mirror({ link, copy, edit }: Manager, users: string, jobs: string): Promise<void> {
  mkdirSync(jobs, { recursive: true });
  for (const path of globSync(link, { cwd: users })) {
    mkdirSync(dirname(join(jobs, path)), { recursive: true });
    symlinkSync(join(users, path), join(jobs, path));
  }
  for (const path of globSync(copy, { cwd: users })) {
    const text = await readSettings(join(users, path));
    if (text === undefined) continue;
    // A shim names its manager's folder.
    const relocated = text.replaceAll(`_ROOT="${users}"`, () => `_ROOT="${jobs}"`);
    createFile(join(jobs, path), relocated, statSync(join(users, path)).mode | 0o600);
  }
  if (!edit) return;
  const file = join(jobs, edit.path);
  const edited = edit.change((await readSettings(file)) ?? '');
  if (edited) createFile(file, edited);
}

/** What needs no folder of the job's own: its settings are in HOME, or it is only read. */
async function shareInstalls(seeding: Seeding): Promise<Strings> {
  const { env, from, home } = seeding;
  const data = env.XDG_DATA_HOME || join(from, '.local/share');
  const folders = {
    ASDF_DATA_DIR: env.ASDF_DATA_DIR || join(from, '.asdf'),
    MISE_DATA_DIR: env.MISE_DATA_DIR || join(data, 'mise'),
  };
  const variables = Object.fromEntries(Object.entries(folders).filter(([, folder]) => existsSync(folder)));

  const versions = await readSettings(join(from, '.tool-versions'));
  if (versions !== undefined) createFile(join(home, '.tool-versions'), versions);
  // Only the tools: mise's `[env]` is where people keep secrets.
  const mise = await readSettings(join(userConfigFolder(seeding), 'mise/config.toml'));
  const tools = mise?.split(/^(?=\s*\[)/m).filter((table) => /^\s*\[+tools\b/.test(table));
  if (tools) createFile(join(home, '.config/mise/config.toml'), tools.join(''));

  // What `pip install --user` has installed comes after what the job installs.
  const sites = ['.local/lib/python*/site-packages', 'Library/Python/*/lib/python/site-packages'];
  for (const path of globSync(sites, { cwd: from }))
    createFile(
      join(home, path, 'runner-user.pth'),
      `import site; site.addsitedir(${JSON.stringify(join(from, path))})\n`,
    );
  const gems = globSync(['.gem/ruby/*', '.local/share/gem/ruby/*'], { cwd: from });
  // An empty entry at the end stands for Ruby's own folders.
  if (gems.length > 0) variables.GEM_PATH = [...gems.map((path) => join(from, path)), ''].join(delimiter);
  return variables;
}
