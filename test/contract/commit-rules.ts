import { expect, test } from 'vitest';
import { policy, TYPES } from '../support/forges/azure/model.ts';
import type { CreateWorld } from './forge-contract.ts';
import { start } from './start.ts';

/** Turns on every rule of this kind that the forge has, and lets the lane's account read them. */
const SET_UP = {
  async gitea(world) {
    await world.amendRule({ require_signed_commits: true });
    await world.call('owner', 'PUT', '/collaborators/lane', { permission: 'admin' });
  },
  github(world) {
    world.traits.rulesets = [
      { types: ['required_signatures'] },
      { types: ['commit_message_pattern'], parameters: { operator: 'regex', pattern: '^(feat|fix): ' } },
      {
        types: ['commit_message_pattern'],
        parameters: { operator: 'contains', pattern: 'WIP', negate: true },
      },
      {
        types: ['commit_author_email_pattern', 'committer_email_pattern'],
        parameters: { operator: 'ends_with', pattern: '@acme.test' },
      },
    ];
  },
  gitlab({ gitlab }) {
    gitlab.roles.lane = 40;
    gitlab.pushRule = {
      reject_unsigned_commits: true,
      reject_non_dco_commits: true,
      commit_committer_check: true,
      commit_message_regex: '^(feat|fix): ',
      commit_message_negative_regex: 'WIP',
      author_email_regex: '@acme\\.test\\z',
    };
  },
  azure({ azure }) {
    azure.extraPolicies = [policy(9, TYPES.authorEmail, { authorEmailPatterns: ['*@ACME.test', '!bot@*'] })];
  },
};

const SAMPLES = {
  message: ['fix: totals', 'Totals', 'fix: WIP'],
  'author email': ['ann@acme.test', 'ann@acme.test.invalid', 'bot@acme.test'],
  'committer email': ['lane@acme.test', 'merge-lane@localhost'],
};
const BY_PATTERNS = ['Totals', 'fix: WIP', 'ann@acme.test.invalid', 'merge-lane@localhost'];
const REFUSED = {
  gitea: [],
  github: BY_PATTERNS,
  gitlab: BY_PATTERNS,
  azure: ['ann@acme.test.invalid', 'bot@acme.test'],
};

export function commitRuleContract(createWorld: CreateWorld) {
  test('finds none where none is set or the token may not read them', async () => {
    const { world, lane } = await start(createWorld);
    await world.protect({ checks: ['build', 'hardcoded-secrets'] });
    expect(await lane.rules.readCommitRules('main')).toEqual({
      signature: false,
      signOff: false,
      knownCommitter: false,
      patterns: [],
    });
  });

  test('reads those that the forge has, and applies their patterns', async () => {
    const { world, lane } = await start(createWorld);
    await world.protect({ checks: ['DCO'] });
    await SET_UP[world.name](world);
    const { patterns, ...demands } = await lane.rules.readCommitRules('main');
    const signs = world.name !== 'azure';
    expect(demands).toEqual({ signature: signs, signOff: true, knownCommitter: signs });
    const refused = Object.entries(SAMPLES).flatMap(([of, texts]) =>
      texts.filter((text) => patterns.some((pattern) => pattern.of === of && !pattern.accepts(text))),
    );
    expect(refused).toEqual(REFUSED[world.name]);
    expect(world.api.writes()).toEqual([]);
  });
}
