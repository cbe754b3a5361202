// oxlint-disable-next-line no-control-regex
const FORBIDDEN = /[\x00-\x20\x7f~^:?*[\\]|\.\.|@\{|\.$/;

/** Git's own rules for the part after `refs/heads/`. They leave no way to write a refspec or a glob. */
export function isBranchName(name: string): boolean {
  const isPart = (part: string): boolean => part !== '' && !part.startsWith('.') && !part.endsWith('.lock');
  return !FORBIDDEN.test(name) && name.split('/').every(isPart);
}

export function isFullRef(ref: string): boolean {
  return ref.startsWith('refs/') && isBranchName(ref);
}

export function branchRef(name: string): string {
  return `refs/heads/${name}`;
}
