// OpenSSH takes the home from the passwd database, whatever HOME says. Left alone it would miss the key that a step
// has put in ~/.ssh, log in with the user's, and write to their known_hosts. So jobs get wrappers on their PATH.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from 'shlex';
import { createFile, type Seeding } from './seeding.ts';

/** In each, $program is the real one, and $wrappers is their own folder. */
const SSH = String.raw`
expand() { home=$HOME awk '{
  while (match($0, /(^|[ \t="])(~|%d)\//)) {
    head = substr($0, 1, RSTART + RLENGTH - 1); sub(/(~|%d)\/$/, "", head)
    printf "%s%s/", head, ENVIRON["home"]; $0 = substr($0, RSTART + RLENGTH)
  } print }'; }
config=$HOME/.ssh/config option= operands=0
for word; do
  shift
  # The second operand begins the remote command, whose words are not for ssh.
  [ $operands -lt 2 ] || { set -- "$@" "$word"; continue; }
  case $option$word in
    -F) ;;
    -F*) config=$(printf %s "$option$word" | cut -c 3- | expand) ;;
    -[io]?*) set -- "$@" "$(printf %s "$word" | expand)" ;;
    -*) set -- "$@" "$word" ;;
    *) set -- "$@" "$word"; operands=$((operands + 1)) ;;
  esac
  case $option$word in -[BbcDEeFIiJLlmOoPpQRSWw]) option=$word ;; *) option= ;; esac
done
settings=$(mktemp "$wrappers/config.XXXXXX") || exit 255
{
  [ ! -f "$config" ] || sed -E 's|^([[:space:]]*[Ii]nclude[[:space:]]+)([^/~"[:space:]])|\1~/.ssh/\2|' "$config" | expand
  echo 'Match all'
  echo "UserKnownHostsFile \"$HOME/.ssh/known_hosts\""
  for type in rsa ecdsa ed25519; do echo "IdentityFile \"$HOME/.ssh/id_$type\""; done
  echo 'Include /etc/ssh/ssh_config'
} >"$settings"
exec "$program" -F "$settings" "$@"`;

/** These start ssh by its full path. */
const COPY = 'exec "$program" -S "$wrappers/ssh" "$@"';

/** A later -f wins. The modes that are left alone read -f as something else, or have no file by default. */
const KEYGEN = `
type=ed25519 file= previous=
for word; do
  case $previous$word in
    -t?*) type=$(printf %s "$previous$word" | cut -c 3- | tr - _) ;;
    -[FHR]*) file=known_hosts ;;
    -[ADKLMQYks]*) exec "$program" "$@" ;;
  esac
  case $word in -[tCNPf]) previous=$word ;; *) previous= ;; esac
done
[ -n "$file" ] || file=id_$type
mkdir -p -m 700 "$HOME/.ssh"
exec "$program" -f "$HOME/.ssh/$file" "$@"`;

const ADD = `
[ $# -gt 0 ] || for type in rsa ecdsa ed25519; do [ ! -f "$HOME/.ssh/id_$type" ] || set -- "$@" "$HOME/.ssh/id_$type"; done
[ $# -gt 0 ] || exit 1
exec "$program" "$@"`;

const WRAPPERS = { ssh: SSH, scp: COPY, sftp: COPY, 'ssh-keygen': KEYGEN, 'ssh-add': ADD };

/** Returns the wrappers' folder. */
export function wrapSsh({ support }: Seeding, path: string[]): string {
  const folder = join(support, 'ssh');
  for (const [name, script] of Object.entries(WRAPPERS)) {
    const program = path.map((each) => join(each, name)).find(existsSync);
    if (!program) continue;
    const text = `#!/bin/sh\nprogram=${quote(program)} wrappers=${quote(folder)}\n${script}\n`;
    createFile(join(folder, name), text, 0o700);
  }
  return folder;
}
