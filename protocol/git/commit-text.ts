/** A commit, as git stores it. */

export interface Identity {
  name: string;
  email: string;
  at: number;
  /** Such as `+0100`. */
  zone: string;
}

/** For a login of the server at `hostname`, with an address that gives nothing away. */
export function noreplyIdentity(login: string, hostname: string, at: number): Identity {
  const name = login.replace(/[<>\n\0]/g, '');
  return { name, email: `${name.replaceAll(' ', '-')}@users.noreply.${hostname}`, at, zone: '+0000' };
}

export interface NewCommit {
  tree: string;
  parents: string[];
  author: Identity;
  committer: Identity;
  message: string;
}

export function spell({ name, email, at, zone }: Identity): string {
  return `${name} <${email}> ${Math.floor(at / 1000)} ${zone}`;
}

/** The message stays as it is given, since a signature covers each byte. */
export function formatCommit(commit: NewCommit, signature?: string): Buffer {
  const header = [
    `tree ${commit.tree}`,
    ...commit.parents.map((parent) => `parent ${parent}`),
    `author ${spell(commit.author)}`,
    `committer ${spell(commit.committer)}`,
    ...(signature ? [`gpgsig ${signature.trimEnd().replaceAll('\n', '\n ')}`] : []),
  ];
  return Buffer.from(`${header.join('\n')}\n\n${commit.message}`);
}
