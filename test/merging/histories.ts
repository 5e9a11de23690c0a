/** Seeded histories in a working copy, and what stock git makes of them there. */
import { spawnSync } from 'node:child_process';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Git } from '../../cells/git/disk/git.ts';
import { Scratch } from '../../cells/git/disk/scratch.ts';
import { seeded } from '../support/seeded.ts';

const LINES = 24;
const FOLDERS = ['src', 'lib', 'docs and notes', 'größe'];

export function history(seed = 0) {
  // Neighbouring seeds begin with nearly the same draw.
  const draw = seeded(Math.imul(seed, 0x9e3779b1));
  const pick = (list) => list[draw(list.length)];
  const root = mkdtempSync(join(tmpdir(), 'waggle-merge-'));
  const dir = join(root, 'tree');
  let made = 0;

  function run(args, input = '') {
    const date = `${1_700_000_000 + made * 60} +0100`;
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' };
    const author = { GIT_AUTHOR_NAME: `Author ${made % 3}`, GIT_AUTHOR_EMAIL: `${made % 3}@example.test` };
    const committer = { GIT_COMMITTER_NAME: 'Ada', GIT_COMMITTER_EMAIL: 'ada@example.test' };
    const dates = { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
    const settings = ['-c', 'core.quotePath=false', '-c', 'maintenance.auto=false', '-c', 'core.fsync=none'];
    const options = { cwd: dir, env: { ...env, ...author, ...committer, ...dates }, input };
    return spawnSync('git', [...settings, ...args], options);
  }
  function git(...args) {
    const { status, stdout, stderr } = run(args);
    if (status !== 0) throw new Error(`git ${args.join(' ')}: ${stdout}${stderr}`);
    return stdout.toString().trim();
  }
  const lines = (...args) =>
    git(...args)
      .split('\n')
      .filter(Boolean);
  const checkOut = (commit) => git('checkout', '--quiet', '--force', '--detach', commit);
  const tip = () => readFileSync(join(dir, '.git/HEAD'), 'utf8').trim();

  function write(path, text) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  }
  function commit(files = {}, message = `Change ${made}\n\nWhy it was made.`) {
    for (const [path, text] of Object.entries(files)) {
      if (text === null) rmSync(join(dir, path));
      else write(path, text);
    }
    made++;
    git('add', '--all');
    git('commit', '--quiet', '--allow-empty', '-m', message);
    return tip();
  }

  const files = () =>
    readdirSync(dir)
      .filter((folder) => folder !== '.git')
      .flatMap((folder) => readdirSync(join(dir, folder)).map((name) => join(folder, name)))
      .sort();
  const newPath = () => join(pick(FOLDERS), `file-${made++}`);
  function add() {
    const path = newPath();
    write(path, Array.from({ length: LINES }, (_, n) => `line ${n} of ${path}\n`).join(''));
  }
  function edit(path = pick(files())) {
    const text = readFileSync(join(dir, path), 'utf8').split('\n');
    write(path, text.with(draw(LINES), `edit ${made++}`).join('\n'));
  }
  function rename() {
    const [from, to] = [pick(files()), newPath()];
    write(to, '');
    renameSync(join(dir, from), join(dir, to));
    if (draw(2)) edit(to);
  }
  const remove = () => files().length > 3 && rmSync(join(dir, pick(files())));
  const STEPS = [
    edit,
    edit,
    edit,
    edit,
    edit,
    edit,
    edit,
    edit,
    rename,
    rename,
    rename,
    add,
    add,
    remove,
    () => {},
  ];

  /** What git left unmerged. The working copy is clean again afterwards. */
  function conflictsLeft(...abort) {
    const paths = lines('diff', '--name-only', '--diff-filter=U');
    git(...abort);
    return { conflicts: paths };
  }

  mkdirSync(dir);
  git('init', '--quiet', '--template=');
  for (let n = 0; n < 6; n++) add();
  git('add', '--all');
  git('checkout', '--quiet', '--detach', git('commit-tree', '-m', 'Begin', git('write-tree')));
  const scratch = new Scratch(root);
  const objects = join(dir, '.git/objects');

  return {
    draw,
    pick,
    git,
    lines,
    first: tip(),
    /** The same history in a bare repository. The working copy sees what is made there. */
    bare: new Git(scratch.dir, { env: { GIT_OBJECT_DIRECTORY: objects } }),

    /** A file whose text is null is deleted. */
    commitOn(parent, files, message?) {
      checkOut(parent);
      return commit(files, message);
    },

    /** From one to three commits of edits, renames, additions, deletions or nothing. */
    grow(parent) {
      checkOut(parent);
      for (let left = 1 + draw(3); left > 0; left--) {
        pick(STEPS)();
        commit();
      }
      return tip();
    },

    /** A person's merge. Conflicts are committed as they are, and one in five has an edit of its own. */
    join(ours, theirs) {
      checkOut(ours);
      run(['merge', '--no-ff', '--no-commit', theirs]);
      if (draw(5) === 0) edit();
      return commit();
    },

    /** `onto` itself, if the commit does not apply. */
    cherryPick(onto, picked) {
      checkOut(onto);
      made++;
      if (run(['cherry-pick', picked]).status !== 0) run(['cherry-pick', '--abort']);
      return tip();
    },

    /** With a `base`, by picking one commit that has all the changes from there to `head`. */
    stockMerge(method, onto, head, base?) {
      checkOut(onto);
      const args = base
        ? ['cherry-pick', '--no-commit', git('commit-tree', '-m', 'All', '-p', base, `${head}^{tree}`)]
        : ['merge', '--no-commit', method === 'squash' ? '--squash' : '--no-ff', head];
      if (run(args).status !== 0) return conflictsLeft('reset', '--hard');
      const tree = git('write-tree');
      git('reset', '--hard');
      return { tree };
    },

    stockRebase(onto, head, base?) {
      checkOut(head);
      const range = base ? ['--onto', onto, base] : [onto];
      const { status } = run(['rebase', '--force-rebase', '--no-keep-empty', '--empty=drop', ...range]);
      return status === 0 ? { commit: tip() } : conflictsLeft('rebase', '--abort');
    },

    [Symbol.dispose]: () => rmSync(root, { recursive: true, force: true }),
  };
}

const IDENTITY = { name: 'Grace', email: 'grace@example.test', at: 1_800_000_000_000, zone: '+0000' };

export const SIGNED = { message: 'Land it\n', author: IDENTITY, committer: IDENTITY };
