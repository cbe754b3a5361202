/** As git records an author or a committer. */
export interface Person {
  readonly name: string;
  readonly email: string;
}

export const LANE_IDENTITY: Person = { name: 'merge-lane', email: 'merge-lane@localhost' };

/** Whoever opened a PR. */
export interface PullAuthor {
  readonly login: string;
  /** The display name, or else the login. */
  readonly name: string;
  /** An address by which the forge would link a commit to the account, if one is known. */
  readonly email: string | null;
}

export function nameAndEmail({ name, email }: Person): string {
  return `${name} <${email}>`;
}
