#!/bin/bash
# Runs a command beside an OpenSearch node of its own, whose address it gets in WAGGLE_TEST_OPENSEARCH.
#
# OpenSearch comes from conda-forge, and runs on the machine's Java. The node and the command run in new namespaces:
# they reach no other host, and the node ends with the command.
set -euo pipefail

fail() {
  echo "with-opensearch: $*" >&2
  exit 1
}

PATH=$PATH:/usr/sbin:/sbin
version=2.19.1
tools=$(cd "$(dirname "$0")/.." && pwd)/node_modules/.cache/opensearch-$version

if [[ ${1:-} != --inside ]]; then
  [[ $EUID == 0 ]] || fail "only root can make the namespaces. Try: sudo env \"PATH=\$PATH\" npm run test:opensearch"
  for tool in ip java; do
    command -v "$tool" >/dev/null || fail "the node needs $tool. Try: apt-get install iproute2 default-jre-headless"
  done
  if [[ ! -d $tools ]]; then
    command -v micromamba >/dev/null || fail "OpenSearch is installed with micromamba, which is not on the PATH"
    # By its address, since the recipe's own Java is not to be had for every processor.
    package=$(micromamba search --json --channel conda-forge "opensearch=$version" | node --print 'JSON.parse(fs.readFileSync(0)).result.pkgs[0].url')
    rm -rf "$tools.part"
    micromamba create --quiet --yes --prefix "$tools.part" "$package"
    mkdir -p "$tools.part/libexec/opensearch/plugins"
    chmod -R a+rX "$tools.part"
    mv "$tools.part" "$tools"
  fi
  state=$(mktemp -d)
  trap 'rm -rf "$state"' EXIT
  unshare --net --mount --pid --fork --kill-child --mount-proc "$0" --inside "$state" "$@"
  exit
fi
state=$2
shift 2

ip link set lo up
# OpenSearch refuses to run as root, and another user may have no way into the checkout.
mkdir "$state"/{home,config,tmp}
mount --bind "$tools/libexec/opensearch" "$state/home"
cp "$state/home/config/log4j2.properties" "$state/config"
cat >"$state/config/jvm.options" <<END
-Xms${WAGGLE_TEST_OPENSEARCH_HEAP:=512m}
-Xmx$WAGGLE_TEST_OPENSEARCH_HEAP
-Djava.io.tmpdir=$state/tmp
18-:-Djava.security.manager=allow
END
cat >"$state/config/opensearch.yml" <<END
discovery.type: single-node
network.host: 127.0.0.1
path: { data: $state/data, logs: $state/logs }
cluster.routing.allocation.disk.threshold_enabled: false
END
chown nobody "$state" "$state"/{config,tmp}

setpriv --reuid nobody --regid nogroup --clear-groups env -i PATH="$PATH" \
  OPENSEARCH_JAVA_HOME="$(dirname "$(dirname "$(realpath "$(command -v java)")")")" \
  OPENSEARCH_PATH_CONF="$state/config" OPENSEARCH_TMPDIR="$state/tmp" \
  "$state/home/bin/opensearch" &>"$state/output" &
node=$!
export WAGGLE_TEST_OPENSEARCH=http://127.0.0.1:9200
until curl --silent --fail --noproxy '*' --output /dev/null "$WAGGLE_TEST_OPENSEARCH/_cluster/health?wait_for_status=green"; do
  kill -0 "$node" 2>/dev/null || fail "the node did not start:"$'\n'"$(tail -n 20 "$state/output")"
  sleep 0.5
done

"$@"
