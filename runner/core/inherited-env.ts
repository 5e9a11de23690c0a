import type { Strings } from '../../protocol/core/names.ts';
import type { Environment } from './execution.ts';
import { withoutUrlCredentials } from './url-credentials.ts';

/** What tools need in order to work on this machine. The only credentials are those in the URL of a proxy or a mirror. */
const ALLOWED = [
  /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LANGUAGE|LC_[A-Z]+)$/,
  /^(http|https|all|no)_proxy$/i,
  /^(SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS|CURL_CA_BUNDLE|REQUESTS_CA_BUNDLE|GIT_SSL_CAINFO)$/,
  /^npm_config_(registry|cafile|proxy|https_proxy|noproxy)$/i,
  /^(PIP|UV)_(INDEX_URL|EXTRA_INDEX_URL|DEFAULT_INDEX|FIND_LINKS|TRUSTED_HOST|CERT)$/,
  /^(COREPACK_NPM_REGISTRY|GOPROXY|GOPRIVATE|GONOPROXY|GOSUMDB|GONOSUMDB|CARGO_HTTP_CAINFO|RUSTUP_DIST_SERVER)$/,
  /^(JAVA_HOME|GOROOT|DOTNET_ROOT|ANDROID_HOME|ASDF_DIR|RUSTUP_TOOLCHAIN|(PYENV|RBENV|NODENV)_VERSION)$/,
  /^(DOCKER_HOST|DOCKER_CONTEXT|ImageOS)$/,
];

/** Folders that tools write to, which are part of the user's home wherever they are. */
const USERS_FOLDERS =
  /^(GOPATH|(CARGO|RUSTUP|VOLTA|GRADLE_USER)_HOME|(PYENV|RBENV|NODENV)_ROOT|(NVM|SDKMAN|ASDF_DATA|MISE_DATA)_DIR|XDG_[A-Z]+_HOME)$/;

interface Inheritance {
  /** False for a fork's job. */
  trusted?: boolean;
  realHome?: boolean;
}

/** The part of the runner's environment that steps get. WAGGLE_PASS_ENV names more, with commas between. */
export function inheritedEnv(
  env: Environment,
  { trusted = true, realHome = false }: Inheritance = {},
): Strings {
  const named = (env.WAGGLE_PASS_ENV ?? '').split(',').map((name) => name.trim());
  const patterns = realHome ? [...ALLOWED, USERS_FOLDERS] : ALLOWED;
  const allowed = pick(env, (name) => patterns.some((pattern) => pattern.test(name)));
  if (!trusted)
    for (const [name, value] of Object.entries(allowed)) allowed[name] = withoutUrlCredentials(value);
  return { ...allowed, ...pick(env, (name) => named.includes(name)) };
}

export function pick(env: Environment, wanted: (name: string) => boolean): Strings {
  const picked: Strings = {};
  for (const [name, value] of Object.entries(env))
    if (value !== undefined && wanted(name)) picked[name] = value;
  return picked;
}
