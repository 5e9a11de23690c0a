#!/bin/bash
# Makes a stock Ubuntu machine run one job. It starts as root: from cloud-init on EC2, as the task's command on Fargate.
#
#   WAGGLE_PROVIDER                       ec2 or fargate
#   WAGGLE_{RUNNER,NODE,NPM}_{URL,SHA256} what to fetch
#   WAGGLE_URL_SESSION                    the session token that those URLs were signed with, and lack
#   WAGGLE_ROOT, WAGGLE_USER              for tests: a folder that stands for /, and who runs the job
#
# The runner reads the other WAGGLE_ variables. One is its token, so never trace this script.
set -euo pipefail

root=${WAGGLE_ROOT:-}
user=${WAGGLE_USER:-runner}
home=$root/home/$user
prefix=$root/opt/waggle

say() { echo "waggle: $*" >&2; }
fail() {
  say "$@"
  exit 1
}

declare -A packages=([git]=git [git-lfs]=git-lfs [ssh]=openssh-client [sudo]=sudo [unzip]=unzip [zstd]=zstd [jq]=jq [make]=make
  [zip]=zip [xz]=xz-utils [bzip2]=bzip2 [wget]=wget)
if [[ $WAGGLE_PROVIDER == ec2 ]]; then
  # The launch template turns this into a termination, so a machine that fails to boot stops costing money too.
  trap poweroff EXIT
  packages[docker]='docker.io docker-buildx docker-compose-v2'
  # An unattended upgrade would hold apt's lock against the job.
  systemctl stop apt-daily.timer apt-daily-upgrade.timer || true
fi

# append FILE LINE...
append() {
  mkdir -p "$root${1%/*}"
  printf '%s\n' "${@:2}" >>"$root$1"
}

# The settings of GitHub's Ubuntu image that workflows rely on.
configure() {
  append /etc/apt/apt.conf.d/90waggle 'APT::Get::Assume-Yes "true";' 'APT::Get::Always-Include-Phased-Updates "true";' \
    'Acquire::Retries "10";' 'Acquire::http::Pipeline-Depth "0";' 'DPkg::Lock::Timeout "120";' \
    'DPkg::Options { "--force-confdef"; "--force-confold"; };'
  rm -f "$root/var/lib/man-db/auto-update"
  append /etc/gitconfig '[safe]' 'directory = *'
  [[ -e $root/etc/pip.conf ]] || append /etc/pip.conf '[global]' 'break-system-packages = true'
  append /etc/ssh/ssh_known_hosts 'github.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl'

  # needrestart could restart cloud-init, and so end this script and the job.
  export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 ACCEPT_EULA=Y
  local for_root='DEBIAN_FRONTEND NEEDRESTART_SUSPEND ACCEPT_EULA'
  # Prebuilt Rubies and Pythons hold this path, and their actions choose a build by ImageOS.
  export RUNNER_TOOL_CACHE=$root/opt/hostedtoolcache AGENT_TOOLSDIRECTORY=$root/opt/hostedtoolcache
  # shellcheck source=/dev/null
  ImageOS=$(. "$root/etc/os-release" && echo "$ID${VERSION_ID%%.*}") || true
  export ImageOS WAGGLE_PASS_ENV=${WAGGLE_PASS_ENV:-},${for_root// /,},AGENT_TOOLSDIRECTORY
  mkdir -p "$RUNNER_TOOL_CACHE" "$root/usr/local/bin"
  chmod 777 "$RUNNER_TOOL_CACHE" "$root/opt" "$root/usr/local/bin"

  # The machine is the boundary, and it is the job's alone.
  append /etc/sudoers.d/waggle "$user ALL=(ALL) NOPASSWD: ALL" "Defaults env_keep += \"$for_root\"" \
    "Defaults secure_path = \"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin:$prefix/node/bin\""
  chmod 440 "$root/etc/sudoers.d/waggle"

  # A task can raise no hard limit, and has no say over the kernel.
  ulimit -n 65536 2>/dev/null || ulimit -Sn hard
  ulimit -Ss 16384 || true
  [[ $WAGGLE_PROVIDER != ec2 ]] ||
    sysctl -qew vm.max_map_count=262144 vm.mmap_rnd_bits=28 fs.inotify.max_user_{watches=655360,instances=1280} || true
}

install_missing() {
  local tool more missing=()
  for tool in "${!packages[@]}"; do
    command -v "$tool" >/dev/null && continue
    read -ra more <<<"${packages[$tool]}"
    missing+=("${more[@]}")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  apt-get -qq update
  apt-get -qq install --no-install-recommends "${missing[@]}"
}

# fetch FILE URL SHA256
fetch() {
  curl --fail --silent --show-error --connect-timeout 5 --max-time 60 --retry 4 --retry-connrefused \
    ${WAGGLE_URL_SESSION:+--get --data-urlencode "X-Amz-Security-Token=$WAGGLE_URL_SESSION"} \
    --output "$prefix/$1" "$2" || fail "could not fetch $1"
  sha256sum --check --status <<<"$3  $prefix/$1" || fail "$1 does not have the SHA-256 $3"
}

# unpack FILE FOLDER
unpack() {
  mkdir -p "$2"
  tar -xzf "$prefix/$1" -C "$2" --strip-components 1 --no-same-owner
  rm "$prefix/$1"
}

configure
install_missing &
installing=$!

mkdir -p "$prefix" "$home"
fetch runner.mjs "$WAGGLE_RUNNER_URL" "$WAGGLE_RUNNER_SHA256"
fetch node.tgz "$WAGGLE_NODE_URL" "$WAGGLE_NODE_SHA256"
fetch npm.tgz "$WAGGLE_NPM_URL" "$WAGGLE_NPM_SHA256"
unpack node.tgz "$prefix/node"
unpack npm.tgz "$prefix/node/lib/node_modules/npm"
for tool in npm npx; do
  chmod +x "$prefix/node/lib/node_modules/npm/bin/$tool-cli.js"
  ln -sf "../lib/node_modules/npm/bin/$tool-cli.js" "$prefix/node/bin/$tool"
done
wait "$installing" || fail "could not install the missing packages"

id -u "$user" &>/dev/null || useradd --home-dir "$home" --no-create-home --shell /bin/bash "$user"
if [[ $WAGGLE_PROVIDER == ec2 ]]; then
  usermod --append --groups docker "$user"
  systemctl start docker
  # Known only once Docker has loaded its module. Without it, containers' long downloads are reset.
  sysctl -qew net.netfilter.nf_conntrack_tcp_be_liberal=1 || true
fi
# Node's folder too, for `npm install --global`.
chown -R "$user:" "$home" "$prefix/node"

cd "$home"
export HOME=$home USER=$user LOGNAME=$user LANG=C.UTF-8 PATH=$PATH:$prefix/node/bin WAGGLE_MACHINE_DIR=$home/waggle
runner=(setpriv --reuid "$user" --regid "$(id -g "$user")" --init-groups "$prefix/node/bin/node" "$prefix/runner.mjs")
say "starting the runner after $SECONDS s"
# The machine ends with this script. If the runner is killed, its watchdog first sends the rest of the job's log,
# and holds the runner's standard error open until then.
exec 3> >(cat >&2)
copying=$!
"${runner[@]}" 2>&3 3>&- &
running=$!
exec 3>&-
# Fargate gives its spot notice as SIGTERM, which must reach the runner. A signal also ends a `wait`.
trap 'kill -s TERM "$running" || true' TERM
while kill -0 "$copying" 2>/dev/null; do wait "$copying" || true; done
wait "$running"
