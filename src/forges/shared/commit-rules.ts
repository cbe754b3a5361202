/** No forge but GitLab has a rule for it, so the others require a check that looks for the trailer. */
export function checksSignOff(requiredChecks: readonly string[]): boolean {
  return requiredChecks.some((name) => /(?<![a-z])(dco|sign(ed)?[ _-]?off)(?![a-z])/i.test(name));
}

const LEADING_FLAGS = /^\(\?([ims]*)(?:-([ims]+))?\)/;
const ANCHORS = new Map([
  ['\\A', '(?<![^])'],
  ['\\z', '(?![^])'],
]);
/** JavaScript would compile these, and mean something else by them. */
const ONLY_IN_RE2 = /\\[pPQC]|\\x\{|\[:\^?[a-z]+:\]/;

/** Whether an expression in RE2's syntax, which GitHub and GitLab use, is found. Null if that cannot be told. */
export function findsRe2(pattern: string, text: string, defaultFlags = ''): boolean | null {
  if (ONLY_IN_RE2.test(pattern)) return null;
  const [prefix = '', on = '', off = ''] = LEADING_FLAGS.exec(pattern) ?? [];
  const flags = [...new Set(defaultFlags + on)].filter((flag) => !off.includes(flag)).join('');
  const source = pattern.slice(prefix.length).replace(/\\./gs, (escape) => ANCHORS.get(escape) ?? escape);
  try {
    return new RegExp(source, flags).test(text);
  } catch {
    return null;
  }
}
