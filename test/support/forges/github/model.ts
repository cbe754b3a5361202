import { git } from '../../origin.ts';
import type { Actor, FakeCheck, FakePull, FakeState } from '../fake-state.ts';

/** How this GitHub is set up. A test may change it at any time. */
export interface GitHubTraits {
  /** Where `protect` puts the rules. */
  rules: 'classic' | 'ruleset';
  /** Whether the lane's account is an admin, whom classic rules do not bind. */
  admin: boolean;
  /** Enterprise Server, whose schema has no stacks. */
  server: boolean;
  freePlan: boolean;
  /** False for a fine-grained personal token. */
  readsCheckRuns: boolean;
  /** False for an App without the Actions permission. */
  readsWorkflows: boolean;
  /** Those of a classic personal token. */
  scopes: string | null;
  /** Rulesets beside the one that `protect` makes, on `main` unless they name a prefix. */
  rulesets: { types: string[]; parameters?: object; bypass?: Bypass; prefix?: string }[];
  /** Whether the account may bypass the ruleset that `protect` makes. */
  bypass: Bypass;
  /** Further settings of the classic rule. */
  classic: { signed?: boolean; locked?: boolean; othersPush?: boolean; dismissesStale?: boolean };
  /** A query for more PRs than this times out. */
  mostPullsPerQuery: number;
  /** PRs whose checks are too many for any query. */
  heavy: Set<number>;
  /** Takes an edit of a file that the target has renamed for a conflict. */
  missesRenames: boolean;
  /** The App that the required checks must come from. */
  requiredApp: number | null;
  stacked: Set<number>;
  /** Blocked by a rule that the lane cannot work out, such as a code owner's review. */
  blocked: Set<number>;
  /** Check runs beside those that `postCheck` makes, as from another workflow or App. */
  extraRuns: (FakeCheck & { app?: number; workflow?: string })[];
  /** The App that the lane may log in as. */
  app: { id: number; publicKey: string; installed: boolean; permissions?: Record<string, string> } | null;
  /** What the first calls with each new token of the App are answered. */
  newTokenAnswers: number[];
}

type Bypass = 'always' | 'pull_requests_only' | 'exempt' | 'never';

export const ACTIONS_APP = 15368;

export const defaultTraits = (): GitHubTraits => ({
  rules: 'ruleset',
  admin: false,
  server: false,
  freePlan: false,
  readsCheckRuns: true,
  readsWorkflows: true,
  scopes: null,
  rulesets: [],
  bypass: 'never',
  classic: {},
  mostPullsPerQuery: Infinity,
  heavy: new Set(),
  missesRenames: false,
  requiredApp: null,
  stacked: new Set(),
  blocked: new Set(),
  extraRuns: [],
  app: null,
  newTokenAnswers: [],
});

export const BOT_LOGIN = 'helper[bot]';

/** Whole seconds, as GitHub gives them, with each event in a second of its own. */
export const timeOf = ({ id }: { id: number }) => new Date(Date.UTC(2030, 0, 1, 0, 0, id)).toISOString();
export const pageOf = ({ number }: FakePull) => `https://github.invalid/acme/app/pull/${number}`;

const USER_IDS = { lane: 1, maintainer: 2, stranger: 3, admin: 4, bot: 5 };
const CONCLUSIONS = {
  pending: null,
  passed: 'success',
  failed: 'failure',
  skipped: 'skipped',
  aborted: 'cancelled',
};

export type Model = ReturnType<typeof createModel>;

/** What REST and GraphQL both show. */
export function createModel(state: FakeState, traits: GitHubTraits) {
  const rulesOf = (branch: string, kind = traits.rules) =>
    branch === 'main' && traits.rules === kind ? state.protection : null;

  const rulesetsOn = (branch: string) =>
    traits.rulesets
      .map((ruleset, index) => ({ id: index + 2, ...ruleset }))
      .filter(({ prefix }) => (prefix === undefined ? branch === 'main' : branch.startsWith(prefix)));
  const restrictions = (branch: string) => rulesetsOn(branch).filter(({ types }) => types.includes('update'));

  function editsRenamedFile({ head, target }: FakePull) {
    const changed = (filter: string, range: string) =>
      git(state.path, 'diff', '--name-status', `--diff-filter=${filter}`, range)
        .split('\n')
        .flatMap((line) => line.split('\t')[1] ?? []);
    const renamed = changed('R', `${head}...${target}`);
    return changed('M', `${target}...${head}`).some((file) => renamed.includes(file));
  }

  /** Being strict has no effect unless a check is required. */
  function obstacles(pull: FakePull) {
    const found = state.obstacles(pull);
    const rules = rulesOf(pull.target);
    const unreviewed = found.unapproved || (found.changesRequested && rules?.reviews > 0);
    const behind = found.behind && rules.checks?.length > 0;
    const conflict = found.conflict || (traits.missesRenames && editsRenamedFile(pull));
    return { ...found, conflict, behind, unreviewed, other: traits.blocked.has(pull.number) };
  }

  return {
    state,
    traits,
    rulesOf,
    rulesetsOn,
    restrictions,
    obstacles,
    /** What is left of `newTokenAnswers` for the present token. */
    lagging: [] as number[],
    user: (actor: Actor) => ({
      id: USER_IDS[actor],
      login: actor === 'lane' && traits.app ? 'lane[bot]' : actor === 'bot' ? BOT_LOGIN : actor,
    }),
    /** The lane posts statuses, and CI posts check runs. */
    statuses: (commit: string) =>
      state
        .checksOn(commit)
        .filter((check) => check.by === 'lane')
        .map((check) => ({ ...check, word: CONCLUSIONS[check.state] ?? 'pending' })),
    runs: (commit: string) =>
      [...state.checks.filter((check) => check.by !== 'lane'), ...traits.extraRuns]
        .filter((check) => check.commit === commit)
        .map((check) => ({
          app: ACTIONS_APP,
          workflow: 'ci',
          ...check,
          status: check.state === 'pending' ? 'in_progress' : 'completed',
          conclusion: CONCLUSIONS[check.state],
        })),
    mergeState(pull: FakePull & { checking: boolean }) {
      if (pull.checking || pull.state !== 'open') return 'UNKNOWN';
      const { conflict, behind, unreviewed, unmetChecks, other } = obstacles(pull);
      if (conflict) return 'DIRTY';
      if (behind) return 'BEHIND';
      // Even an account that may bypass the rule is told so.
      if (restrictions(pull.target).length > 0) return 'BLOCKED';
      return unreviewed || unmetChecks.length > 0 || other ? 'BLOCKED' : 'CLEAN';
    },
  };
}
