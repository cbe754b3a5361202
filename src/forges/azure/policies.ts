import * as z from 'zod';
import { LANE_STATUS } from '../../domain/pulls.ts';

const MINIMUM_REVIEWERS = 'fa4e907d-c16b-4a4c-9dfa-4906e5d171dd';
const REQUIRED_REVIEWERS = 'fd2167ab-b0be-447a-8ec8-39368250530e';
const KINDS = {
  '0609b952-1397-4640-95ec-e00a01b2c241': 'build',
  'cbdc66da-9728-4af8-aada-9a5a32e4a226': 'status',
  'fa4e907d-c16b-4a4c-9dfa-4916e5d171ab': 'merge-types',
  [MINIMUM_REVIEWERS]: 'people',
  [REQUIRED_REVIEWERS]: 'people',
  'c6a1889d-b943-4856-b76f-9e46bb6b0df2': 'people',
  '40e92b44-2fe1-4dd6-b3d8-74a9c21d0c6e': 'people',
} as const;
const KIND_BY_TYPE = new Map(Object.entries(KINDS));
const ONLY_ONCE_POSTED = 1;

const Settings = z.object({
  scope: z.array(z.object({ refName: z.string().nullish(), matchKind: z.string().nullish() })).nullish(),
  filenamePatterns: z.array(z.string()).nullish(),
  displayName: z.string().nullish(),
  buildDefinitionId: z.int().nullish(),
  queueOnSourceUpdateOnly: z.boolean().nullish(),
  manualQueueOnly: z.boolean().nullish(),
  statusGenre: z.string().nullish(),
  statusName: z.string().nullish(),
  policyApplicability: z.int().nullish(),
  allowNoFastForward: z.boolean().nullish(),
  allowSquash: z.boolean().nullish(),
  allowRebase: z.boolean().nullish(),
  useSquashMerge: z.boolean().nullish(),
  resetOnSourcePush: z.boolean().nullish(),
  resetRejectionsOnSourcePush: z.boolean().nullish(),
  requireVoteOnLastIteration: z.boolean().nullish(),
  requireVoteOnEachIteration: z.boolean().nullish(),
  authorEmailPatterns: z.array(z.string()).nullish(),
});

export const Policy = z
  .object({
    id: z.int(),
    isEnabled: z.boolean(),
    isBlocking: z.boolean(),
    isDeleted: z.boolean().optional(),
    type: z.object({ id: z.string(), displayName: z.string() }),
    settings: Settings,
  })
  .transform(({ id, isEnabled, isBlocking, isDeleted, type, settings }) => ({
    id,
    /** `people`: reviewers, comment resolution and linked work items. */
    kind: KIND_BY_TYPE.get(type.id.toLowerCase()) ?? ('other' as const),
    aboutVotes: [MINIMUM_REVIEWERS, REQUIRED_REVIEWERS].includes(type.id.toLowerCase()),
    title: settings.displayName || contextName(settings.statusGenre, settings.statusName) || type.displayName,
    blocking: isEnabled && isBlocking && !isDeleted,
    settings,
  }));
export type Policy = z.infer<typeof Policy>;

/** A status's name as Azure DevOps shows it. */
export function contextName(genre: string | null | undefined, name: string | null | undefined): string {
  return [genre, name].filter(Boolean).join('/');
}

export function statusRequiredBy({ settings }: Policy): string {
  return contextName(settings.statusGenre, settings.statusName);
}

export function isLaneStatus(policy: Policy): boolean {
  return policy.kind === 'status' && statusRequiredBy(policy) === LANE_STATUS;
}

export function isConditionalStatus(policy: Policy): boolean {
  return policy.settings.policyApplicability === ONLY_ONCE_POSTED;
}

/** Whether every PR to the branch gets an evaluation of it. Policies on pushes, for one, get none. */
export function alwaysApplies(policy: Policy): boolean {
  return policy.kind !== 'other' && !policy.settings.filenamePatterns?.length && !isConditionalStatus(policy);
}

/** Not one on the whole repository, such as a limit on file size. */
export function isOnBranch({ settings }: Policy): boolean {
  return settings.scope?.some((scope) => scope.refName || scope.matchKind) ?? true;
}

export function expiresWithTarget(policy: Policy): boolean {
  return policy.kind === 'build' && !policy.settings.queueOnSourceUpdateOnly;
}
