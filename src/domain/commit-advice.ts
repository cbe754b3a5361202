const KEYS_BY_COMPLAINT: readonly (readonly [RegExp, string])[] = [
  [/sign(ed)?[ -]?off|\bDCO\b/i, '`commit.sign_off: true`'],
  [/signature|unsigned|\bsigned\b(?![ -]?off)|\bgpg|signing|unverified/i, '`commit.signing_key_file`'],
  [/committer|author\b|e-?mail|identity/i, '`commit.name` and `commit.email`'],
  [/commit message|subject|commitlint|conventional/i, '`commit.message`'],
  [/merge commit|linear history/i, '`merge_method: squash`'],
];

/** Names the settings that would meet a server's objection, going by its words. */
export function commitAdvice(refusal: string): string {
  const keys = KEYS_BY_COMPLAINT.filter(([complaint]) => complaint.test(refusal)).map(([, key]) => key);
  const change =
    keys.length > 0
      ? `set ${keys.join(', and ')}`
      : 'see `commit.message`, `commit.email`, `commit.sign_off`, `commit.signing_key_file` and `merge_method`';
  return `If it objects to the lane's own commits, ${change}.`;
}
