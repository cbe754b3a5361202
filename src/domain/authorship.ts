import type { Commit } from './commits.ts';
import { nameAndEmail, type Person, type PullAuthor } from './people.ts';

type Work = readonly Pick<Commit, 'author' | 'message'>[];

const MOST_CREDITS = 100;
const CREDIT = /^(co-authored-by|signed-off-by):[ \t]*([^<>\n]{1,200}?)[ \t]*<([^<>\s]{1,200})>[ \t\r]*$/gim;

/**
 * Whoever opened the PR, under the name and address of their own commits if it has any. Without a PR, or an address
 * for its author, it is the author of the first commit.
 */
export function squashAuthor(opener: PullAuthor | null, work: Work): Person | null {
  const authors = work.map(({ author }) => author).filter(({ name }) => name !== '');
  if (opener === null) return authors[0] ?? null;
  const own =
    authors.find(({ email }) => isSame(email, opener.email)) ??
    authors.find(({ name }) => isSame(name, opener.name) || isSame(name, opener.login));
  return own ?? (opener.email === null ? authors[0] : { name: opener.name, email: opener.email }) ?? null;
}

/** The trailers that keep what a squash would lose: its other authors, and each author's own sign-off. */
export function creditsFor(author: Person | null, work: Work): string[] {
  const coAuthors = new Map<string, Person>();
  const signers = new Map<string, Person>();
  const add = (to: Map<string, Person>, person: Person): void => {
    if (!to.has(person.email.toLowerCase())) to.set(person.email.toLowerCase(), person);
  };
  for (const commit of work) {
    add(coAuthors, commit.author);
    for (const [, key = '', name = '', email = ''] of commit.message.matchAll(CREDIT)) {
      if (isSame(key, 'co-authored-by')) add(coAuthors, { name, email });
      else if (isSame(email, commit.author.email)) add(signers, { name, email });
    }
  }
  coAuthors.delete(author?.email.toLowerCase() ?? '');
  const trailers = (key: string, people: Map<string, Person>): string[] =>
    [...people.values()].slice(0, MOST_CREDITS).map((person) => `${key}: ${nameAndEmail(person)}`);
  return [...trailers('Co-authored-by', coAuthors), ...trailers('Signed-off-by', signers)];
}

function isSame(one: string, other: string | null): boolean {
  return one.toLowerCase() === other?.toLowerCase();
}
