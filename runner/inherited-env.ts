import type { Strings } from '../protocol/names.ts';
import type { Environment } from './execution.ts';

/** What tools need in order to work on this machine, and nothing that is a credential. */
const ALLOWED = [
  /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LANGUAGE|LC_[A-Z]+)$/,
  /^(http|https|all|no)_proxy$/i,
  /^(SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS|CURL_CA_BUNDLE|REQUESTS_CA_BUNDLE|GIT_SSL_CAINFO)$/,
  /^(JAVA_HOME|GOROOT|GOPATH|CARGO_HOME|RUSTUP_HOME|PYENV_ROOT|NVM_DIR|DOTNET_ROOT|ANDROID_HOME)$/,
  /^(DOCKER_HOST|DOCKER_CONTEXT|ImageOS)$/,
];

/** The part of the runner's environment that steps get. WAGGLE_PASS_ENV names more, with commas between. */
export function inheritedEnv(env: Environment): Strings {
  const named = (env.WAGGLE_PASS_ENV ?? '').split(',').map((name) => name.trim());
  return pick(env, (name) => named.includes(name) || ALLOWED.some((pattern) => pattern.test(name)));
}

export function pick(env: Environment, wanted: (name: string) => boolean): Strings {
  const picked: Strings = {};
  for (const [name, value] of Object.entries(env))
    if (value !== undefined && wanted(name)) picked[name] = value;
  return picked;
}
