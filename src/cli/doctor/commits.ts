import { describeMerge, describeSquash } from '../../domain/changes.ts';
import { usesPlaceholder } from '../../domain/commit-message.ts';
import type { CommitSha } from '../../domain/ids.ts';
import { chooseLanding, type Landing } from '../../domain/landing-mode.ts';
import { LANE_IDENTITY } from '../../domain/people.ts';
import type { BranchRules, CommitPattern, CommitRules } from '../../domain/pulls.ts';
import type { LaneConfig } from '../../domain/settings.ts';
import { type Finding, failed, ok, warning } from './finding.ts';

// Under `per_pr` the forge makes and signs each commit, with the lane's message. The lane's own commits then
// matter only where it updates a PR's branch.

export const COMMITS = 'commits';
const SAMPLE_HEAD = '4f9c2ab0'.repeat(5) as CommitSha;

interface Case {
  readonly lane: LaneConfig;
  readonly landing: Landing;
  /** A message as the lane would write it. */
  readonly sample: string;
}

function sampleMessage({ commit, mergeMethod }: LaneConfig, branch: string): string {
  const subject = { pr: 12, title: 'fix: round the totals', head: SAMPLE_HEAD, branch, work: [] };
  return (mergeMethod === 'squash' ? describeSquash(subject, commit, []) : describeMerge(subject, commit))
    .message;
}

/** The default message of a merge has the PR's title too, but not in its subject, which most rules are about. */
function dependsOnPull({ commit, mergeMethod }: LaneConfig): boolean {
  if (commit.message === null) return mergeMethod === 'squash';
  return (['title', 'body', 'author'] as const).some((name) => usesPlaceholder(commit.message, name));
}

/** The PRs whose branches the lane would push a commit to. */
function updatedPulls({ lane, landing }: Case): string[] {
  const perPr = landing.mode === 'per_pr';
  return [
    ...(landing.oneAtATime ? ['is behind'] : []),
    ...(perPr && lane.resolve.length > 0 ? ['needs a `resolve` rule'] : []),
    ...(perPr && lane.mergeMethod === 'squash' ? ['is built on a squashed PR'] : []),
  ];
}

/** For a demand that the lane's own commits do not meet. `landsOwn`: such a commit is part of every landing. */
function unmet(it: Case, demand: string, remedy: string, landsOwn = it.landing.mode !== 'per_pr'): Finding {
  if (landsOwn) return failed(COMMITS, `${demand}, so nothing could land by ${it.landing.mode}.`, remedy);
  const updated = updatedPulls(it);
  if (updated.length === 0)
    return ok(COMMITS, `${demand}, but no such commit of the lane's reaches the branch`);
  return warning(COMMITS, `${demand}, so the lane cannot update a PR that ${updated.join(', or ')}.`, remedy);
}

function judgeSignature(it: Case): Finding[] {
  const { lane, landing } = it;
  // The line on the branch's rules has said so already.
  if (landing.lacksKey && (landing.mode !== 'per_pr' || landing.oneAtATime)) return [];
  if (lane.commit.signingKeyFile === null) {
    const remedy =
      "Set `commit.signing_key_file` to an SSH key of the lane's account, and `commit.email` to its address.";
    return [unmet(it, 'They must be signed, and the lane has no key', remedy)];
  }
  if (lane.commit.committer.email === LANE_IDENTITY.email) {
    const remedy = 'Set `commit.email` to an address of the account that has the signing key.';
    return [unmet(it, `They must be signed, and the forge cannot verify ${LANE_IDENTITY.email}`, remedy)];
  }
  return [
    ok(COMMITS, 'they must be signed, and `commit.signing_key_file` is set; the forge must know that key'),
  ];
}

function judgeSignOff({ sample }: Case): Finding {
  return /^Signed-off-by: /m.test(sample)
    ? ok(COMMITS, "they need a sign-off, and the lane's message has one")
    : failed(
        COMMITS,
        "They need a sign-off, and the lane's message has none, so nothing could land.",
        'Set `commit.sign_off: true`, with `commit.name` and `commit.email`.',
      );
}

function judgeCommitter(it: Case): Finding {
  const { email } = it.lane.commit.committer;
  if (email !== LANE_IDENTITY.email)
    return ok(
      COMMITS,
      `the forge must know their committer; ${email} must be an address of the lane's account`,
    );
  return unmet(
    it,
    `The forge must know their committer, and the lane commits as ${email}`,
    "Set `commit.name` and `commit.email` to those of the lane's account.",
  );
}

function judgeMessage({ lane, sample }: Case, pattern: CommitPattern): Finding {
  const demand = `message ${pattern.demand}`;
  const subject = `"${sample.split('\n')[0]}"`;
  const remedy = 'Set `commit.message` to a template that fits.';
  const accepted = pattern.accepts(sample.trimEnd());
  if (accepted === null)
    return warning(
      COMMITS,
      `A ${demand}, which \`doctor\` cannot try on one such as ${subject}.`,
      'Make sure that `commit.message` fits.',
    );
  const varies = dependsOnPull(lane);
  if (accepted)
    return ok(
      COMMITS,
      `a ${demand}; one such as ${subject} fits${varies ? ", but that depends on each PR's text" : ''}`,
    );
  return varies
    ? warning(
        COMMITS,
        `A ${demand}. One such as ${subject} does not fit, so a PR lands only if its own text does.`,
        remedy,
      )
    : failed(COMMITS, `A ${demand}. One such as ${subject} does not fit, so nothing could land.`, remedy);
}

function judgeEmail(it: Case, pattern: CommitPattern): Finding {
  const { email } = it.lane.commit.committer;
  const demand = `${pattern.of} ${pattern.demand}`;
  const accepted = pattern.accepts(email);
  if (accepted) return ok(COMMITS, `the ${demand}; ${email} fits`);
  // A squashed commit has the PR's author.
  const landsOwn =
    it.landing.mode !== 'per_pr' && !(pattern.of === 'author email' && it.lane.mergeMethod === 'squash');
  if (accepted === false)
    return unmet(
      it,
      `The ${demand}, and ${email} does not fit`,
      'Set `commit.email` to an address that fits.',
      landsOwn,
    );
  return landsOwn || updatedPulls(it).length > 0
    ? warning(
        COMMITS,
        `The ${demand}, which \`doctor\` cannot try on ${email}.`,
        'Make sure that `commit.email` fits.',
      )
    : ok(COMMITS, `the ${demand}, but no such commit of the lane's reaches the branch`);
}

/** Which `commit` keys the branch needs, and whether they are set. */
export function judgeCommits(
  lane: LaneConfig,
  branch: string,
  rules: BranchRules,
  demands: CommitRules,
): Finding[] {
  const it = { lane, landing: chooseLanding(lane, rules), sample: sampleMessage(lane, branch) };
  const signature = demands.signature || rules.signedCommits === true;
  if (!signature && !demands.signOff && !demands.knownCommitter && demands.patterns.length === 0)
    return [ok(COMMITS, 'no rule that the token can read asks for a `commit` key')];
  return [
    ...(signature ? judgeSignature(it) : []),
    ...(demands.signOff ? [judgeSignOff(it)] : []),
    ...(demands.knownCommitter ? [judgeCommitter(it)] : []),
    ...demands.patterns.map((each) =>
      each.of === 'message' ? judgeMessage(it, each) : judgeEmail(it, each),
    ),
  ];
}

export const UNREADABLE_HOOKS = ok(
  COMMITS,
  "the server's hooks cannot be read; if one asks for a sign-off, a signature or a committer, set `commit`",
);
