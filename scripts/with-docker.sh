#!/bin/bash
# Runs a command beside a Docker engine and two registries of its own, for `npm run test:docker`.
#
# They come from the distribution's packages, which are unpacked and not installed, so they neither start a service
# nor replace the machine's Docker. All run in new namespaces: they reach no other host, and end with the command.
set -euo pipefail

fail() {
  echo "with-docker: $*" >&2
  exit 1
}

PATH=$PATH:/usr/sbin:/sbin
tools=$(cd "$(dirname "$0")/.." && pwd)/node_modules/.cache/docker

if [[ ${1:-} != --inside ]]; then
  command -v apt-get >/dev/null || fail "the tests of containers start an engine from Debian's or Ubuntu's packages. Run them on one of those, such as in a virtual machine"
  [[ $EUID == 0 ]] || fail "only root can start a Docker engine. Try: sudo env \"PATH=\$PATH\" npm run test:docker"
  for tool in ip iptables; do
    command -v "$tool" >/dev/null || fail "the engine needs $tool. Try: apt-get install iproute2 iptables"
  done
  if [[ ! -d $tools ]]; then
    rm -rf "$tools.part" && mkdir -p "$tools.part" && cd "$tools.part"
    packages=(docker.io containerd runc docker-registry busybox-static)
    # Debian 13 has the client in a package of its own.
    [[ $(apt-cache depends docker.io) != *docker-cli* ]] || packages+=(docker-cli)
    apt-get download -qq -o APT::Sandbox::User=root "${packages[@]}" || fail "could not download ${packages[*]}. Try: apt-get update"
    for package in *.deb; do dpkg -x "$package" . && rm "$package"; done
    cd - >/dev/null && mv "$tools.part" "$tools"
  fi
  state=$(mktemp -d)
  trap 'rm -rf "$state"' EXIT
  unshare --net --mount --pid --fork --kill-child --mount-proc "$0" --inside "$state" "$@"
  exit
fi
state=$2
shift 2

export PATH=$tools/usr/bin:$tools/usr/sbin:$tools/usr/libexec/docker:$PATH
unset "${!DOCKER_@}" {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
ip link set lo up
# So the engine has the usual socket, and the machine's own is out of sight. Overlays also work on a tmpfs everywhere.
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs "$state"
for folder in etc/docker opt/containerd; do
  mkdir -p "/$folder" && mount -t tmpfs tmpfs "/$folder"
done

# registry PORT [SETTINGS]
registry() {
  echo "{version: 0.1, storage: {filesystem: {rootdirectory: $state/registry}}, http: {addr: '127.0.0.1:$1'}, ${2:-}}" >"$state/$1.yml"
  docker-registry serve "$state/$1.yml" &>"$state/$1.log" &
}
registry 5000
# The same images, for the user "ada" with the password "hunter2".
# shellcheck disable=SC2016
echo 'ada:$2b$04$WaggleTestSaltWaggleTe5aPId.AW.EzEyvbZ3MBu3CqDJURQ5cu' >"$state/users"
registry 5001 "auth: {htpasswd: {realm: test, path: $state/users}}"

dockerd --data-root "$state/data" &>"$state/dockerd.log" &
engine=$!
until docker version &>/dev/null; do
  kill -0 "$engine" 2>/dev/null || fail "the engine did not start:"$'\n'"$(tail -n 20 "$state/dockerd.log")"
  sleep 0.2
done

status=0
WAGGLE_TEST_BUSYBOX=$(find "$tools" -type f -name busybox -perm -u+x) "$@" || status=$?
kill "$engine" && wait "$engine"
exit "$status"
