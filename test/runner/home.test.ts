import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import * as filters from '../../runner/home/settings-filters.ts';
import { scratch } from '../support/scratch.ts';
import { repository, run, writeFiles } from './harness.ts';

const NPMRC = [
  'registry=https://mirror.test/npm/',
  '//mirror.test/npm/:_authToken=mirror-login',
  '//registry.npmjs.org/:_authToken=publishing-login',
  'cafile=~/ca.pem',
  'prefix=/home/ada/.npm-global',
].join('\n');

const USERS_FILES = {
  '.npmrc': NPMRC,
  '.gitconfig': '[user]\nname = Ada\n[http]\nproxy = http://ada:proxy-login@proxy.test:3128\n',
  '.ssh/id_rsa': 'private-key',
  '.aws/credentials': 'aws-login',
  '.docker/config.json':
    '{"credsStore":"desktop","currentContext":"colima","auths":{"r.test":{"auth":"docker-login"}}}',
  '.config/pip/pip.conf':
    '[global]\nindex-url = https://ada:pip-login@mirror.test/simple\ncache-dir = /home/ada/pip\n',
  '.rustup/settings.toml': 'default_toolchain = "stable"\n',
  '.rustup/toolchains/stable/bin/rustc': '#!/bin/sh\necho rustc 1.99',
  '.nvm/nvm.sh': 'nvm() { echo "$1" > "$NVM_DIR/alias/default"; }',
  '.nvm/alias/default': '22',
  '.nvm/versions/node/v22/bin/node': '',
};

/** A user's home, apart from the runner's folders. */
function user() {
  const home = scratch();
  writeFiles(home, USERS_FILES);
  const contents = () =>
    execFileSync('sh', ['-c', 'find . | sort; find . -type f -exec cksum {} + | sort'], { cwd: home });
  return { home, contents: () => contents().toString() };
}

/** In capitals, so that masking hides nothing. */
const READ_ALL = 'cd; { env; find -L . -type f -not -path "./work/*" -exec cat {} +; } | tr a-z A-Z';

test("nothing that a step writes to its home or its settings reaches the user's files", async () => {
  const { home, contents } = user();
  const before = contents();
  const env = {
    HOME: home,
    XDG_CONFIG_HOME: `${home}/.config`,
    XDG_CACHE_HOME: `${home}/.cache`,
    GIT_CONFIG_GLOBAL: `${home}/.gitconfig`,
    CARGO_HOME: `${home}/.cargo`,
    GOPATH: `${home}/go`,
    DOCKER_CONFIG: `${home}/.docker`,
  };
  const script = `
    git config --global user.name Bot
    mkdir -p ~/.ssh && echo key > ~/.ssh/id_rsa
    for folder in "$XDG_CONFIG_HOME" "$XDG_CACHE_HOME" "$CARGO_HOME" "$GOPATH" "$DOCKER_CONFIG"; do
      [ -z "$folder" ] || { mkdir -p "$folder"; touch "$folder/written"; }
    done
    "$RUSTUP_HOME/toolchains/stable/bin/rustc"
    echo nightly > "$RUSTUP_HOME/settings.toml"
    . ~/.nvm/nvm.sh && nvm 24
    find "$NVM_DIR/versions" -type d | grep -q v22
    find ~ -type f -not -path '*/work/*' -exec sh -c 'echo changed > "$1"' _ {} ';'
    find ~ -type l`;
  const job = await run([{ run: script }], { env });
  expect(job).toMatchObject({ conclusion: 'success', printed: ['rustc 1.99'] });
  expect(contents()).toBe(before);
});

test('each job starts afresh, at the same paths, with its workspace where GitHub has it', async () => {
  const folder = scratch();
  const steps = [{ run: 'test ! -e ~/left; touch ~/left; test "$PWD" = ~/work/app/app; echo ~' }];
  const [first, second] = [await run(steps, { folder }), await run(steps, { folder })];
  expect(second).toMatchObject({ conclusion: 'success', printed: first.printed });
  expect(existsSync(first.printed[0])).toBe(false);
});

test('a job has the logins of mirrors and proxies, masked, and no other', async () => {
  const { home } = user();
  const job = await run([{ run: READ_ALL }, { run: 'cat ~/.npmrc; git config http.proxy' }], {
    env: { HOME: home },
  });
  expect(new Set(job.everything.match(/\w+-LOGIN|PRIVATE-KEY/g))).toEqual(
    new Set(['MIRROR-LOGIN', 'PIP-LOGIN', 'PROXY-LOGIN']),
  );
  expect(job.printed.slice(-5)).toEqual([
    'registry=https://mirror.test/npm/',
    '//mirror.test/npm/:_authToken=***',
    `cafile=${home}/ca.pem`,
    'prefix=${HOME}/.local',
    'http://ada:***@proxy.test:3128',
  ]);
});

test("a fork's job has the addresses of mirrors and proxies, and no login", async () => {
  const env = { HOME: user().home, https_proxy: 'ada:variable-login@proxy.test:3128' };
  const job = await run([{ run: READ_ALL }], { env, assignment: { fork: true } });
  expect(job.printed).toContain('INDEX-URL = HTTPS://MIRROR.TEST/SIMPLE');
  expect(job.printed).toContain('HTTPS_PROXY=PROXY.TEST:3128');
  expect(job.everything).not.toMatch(/-LOGIN|PRIVATE-KEY/);
});

test("the real home is there for those who ask, except in a fork's job", async () => {
  const { home } = user();
  const env = { HOME: home, WAGGLE_REAL_HOME: 'true', GOPATH: '/go' };
  const steps = [{ run: 'echo ~ "$GOPATH"; git config user.name' }];
  expect((await run(steps, { env })).printed).toEqual([`${home} /go`, 'Ada']);
  expect(await run(steps, { env, assignment: { fork: true } })).toMatchObject({
    conclusion: 'failure',
    reason: expect.stringContaining('without --real-home'),
    printed: [],
  });
});

test('on a machine of its own, a job has the real home and works in it', async () => {
  const { home } = user();
  const job = await run([{ run: 'echo ~ "$PWD" "$RUNNER_TEMP"' }], {
    env: { HOME: home },
    host: { dedicated: true },
  });
  expect(job.printed).toEqual([`${home} ${home}/work/app/app ${home}/work/_temp`]);
});

test("Java is told of the job's home, whatever options the workflow gives it", async () => {
  const job = await run([
    { run: 'echo "${JAVA_TOOL_OPTIONS/$HOME/HOME}"', env: { JAVA_TOOL_OPTIONS: '-Xmx1g' } },
  ]);
  expect(job.printed).toEqual(['-Duser.home="HOME" -Xmx1g']);
});

test("ssh uses the job's keys, settings and known hosts", async () => {
  const script = String.raw`
    show() { ssh -TG "$@" | grep -E '^(identityfile|userknownhostsfile|port) ' | sed "s|$HOME|HOME|" | sort | xargs; }
    grep -q wrappers "$(command -v ssh-keygen)"
    yes '' | ssh-keygen -q -t ed25519 -N '' > /dev/null; ls ~/.ssh
    printf 'Host deploy\n  Port 2222\n  IdentityFile ~/.ssh/deploy\n' > ~/.ssh/config
    show deploy awk -F other
    echo 'Port 2200' > other
    show -F other -i '~/.ssh/id_ed25519' -o 'UserKnownHostsFile=~/hosts' deploy
    echo "deploy $(cat ~/.ssh/id_ed25519.pub)" > ~/.ssh/known_hosts
    ssh-keygen -R deploy > /dev/null 2>&1; wc -c < ~/.ssh/known_hosts | xargs`;
  const keys = ['ecdsa', 'ed25519', 'rsa'].map((type) => `identityfile HOME/.ssh/id_${type}`).join(' ');
  expect((await run([{ run: script }])).printed).toEqual([
    'id_ed25519',
    'id_ed25519.pub',
    `identityfile HOME/.ssh/deploy ${keys} port 2222 userknownhostsfile HOME/.ssh/known_hosts`,
    expect.stringMatching(/^(identityfile HOME\S+ )+port 2200 userknownhostsfile HOME\/hosts$/),
    '0',
  ]);
});

test('settings that cannot be parsed are named, and not quoted', async () => {
  const home = scratch();
  writeFiles(home, { '.cargo/config.toml': 'token = "cargo-login' });
  const job = await run([{ run: 'test ! -e ~/.cargo/config.toml' }], { env: { HOME: home } });
  expect(job).toMatchObject({
    conclusion: 'success',
    annotations: [{ message: expect.stringContaining('config.toml') }],
  });
  expect(job.everything).not.toContain('cargo-login');
});

describe.each([
  [
    filters.yarnrcYml,
    'npmAuthToken: DROP\nnpmScopes:\n  a: {npmAuthToken: DROP}\n  b:\n    npmRegistryServer: https://npm.test\n    npmAuthToken: "${TOKEN}"',
  ],
  [filters.curlrc, 'proxy = npm.test\nproxy-user = "ada:LOGIN"\nuser = "ada:DROP"'],
  [
    filters.npmrc,
    '@acme:registry=https://npm.test\n//npm.test/:_authToken=${TOKEN}\n//other.test/:_authToken=DROP\ncache=DROP',
  ],
  [
    filters.gradleProperties,
    'systemProp.https.proxyHost=npm.test\nsystemProp.https.proxyPassword=LOGIN\nregistryPassword=DROP',
  ],
  [filters.pipConf, '[global]\nextra-index-url =\n  https://npm.test\ntarget =\n  DROP\nclient-cert = LOGIN'],
  [
    filters.yarnrcYml,
    'npmRegistryServer: https://npm.test\nnpmScopes: {acme: {npmAuthToken: LOGIN}}\ncacheFolder: DROP',
  ],
  [
    filters.cargoConfig,
    '[registries.a]\nindex = "npm.test"\ntoken = "LOGIN"\n[registry]\ntoken = "DROP"\n[build]\ntarget-dir = "DROP"',
  ],
  [
    filters.mavenSettings,
    `<settings><localRepository>DROP</localRepository><mirrors><mirror><id>a</id><url>npm.test</url></mirror></mirrors>
     <servers><server><id>a</id><password>LOGIN</password></server><server><id>ossrh</id><password>DROP</password></server></servers>
     <profiles><profile><properties><gpg.passphrase>DROP</gpg.passphrase></properties></profile></profiles></settings>`,
  ],
])('settings %#', (filter, text) => {
  test.each([true, false])('keeps the registry, and its login only if that is allowed: %s', (allowed) => {
    const kept = filter(text, { env: { TOKEN: 'LOGIN' }, keep: () => allowed });
    expect(kept).toContain('npm.test');
    expect(kept).not.toContain('DROP');
    expect(kept.includes('LOGIN')).toBe(allowed);
  });
});

test("the built-in checkout goes by the job's git settings, and not by the user's", async () => {
  const home = scratch();
  writeFiles(home, { '.gitconfig': '[core]\nautocrlf = true\n' });
  const snapshot = repository(scratch(), { file: 'a\n' }).snapshot();
  const steps = [{ uses: 'actions/checkout@v4' }, { run: 'wc -c < file | xargs' }];
  expect((await run(steps, { snapshot, env: { HOME: home } })).printed.at(-1)).toBe('2');
});

test("npm's login goes with a registry that a variable names, and Yarn is still told to send it", () => {
  const text = '//npm.test/:_authToken=login\nalways-auth=true\n';
  const env = { NPM_CONFIG_REGISTRY: 'https://npm.test' };
  expect(filters.npmrc(text, { env, keep: () => true })).toBe(text);
});

test("a login that is named for a host is not taken for a setting, whatever the host's name", () => {
  const mirror = 'BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/: "https://gems.test"\n';
  expect(
    filters.bundlerConfig(`---\n${mirror}BUNDLE_MIRROR__ACME__TEST: "ada:login"`, { keep: () => true }),
  ).toBe(mirror);
});
