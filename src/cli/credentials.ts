import { parseAddress, secretsOf } from '../domain/repo-address.ts';

/** Takes the token out of a URL, as a CI job's origin often has one, so that it reaches no file or argument. */
export function splitToken(written: string): { repo: string; token: string | null } {
  const address = parseAddress(written);
  const [token] = secretsOf(address);
  if (token === undefined) return { repo: written, token: null };
  // A plain git server may care whose token it is.
  const user = address.user === null || address.user === token ? '' : `${encodeURIComponent(address.user)}@`;
  return { repo: address.url.replace('://', `://${user}`), token };
}
