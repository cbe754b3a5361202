import { describe } from 'vitest';
import type { ForgeWorld } from '../support/forges/world.ts';
import { commandContract } from './commands.ts';
import { commitRuleContract } from './commit-rules.ts';
import { conflictContract } from './conflicts.ts';
import { faultContract } from './faults.ts';
import { mergeContract } from './merges.ts';
import { methodContract } from './methods.ts';
import { noticeContract } from './notices.ts';
import { prMergeContract } from './pr-merge.ts';
import { pullContract } from './pulls.ts';

export type CreateWorld = () => Promise<ForgeWorld>;

/** What the lane relies on from every adapter. */
export function forgeContract(createWorld: CreateWorld) {
  describe('reading', () => pullContract(createWorld));
  describe('merging', () => mergeContract(createWorld));
  describe('merge methods', () => methodContract(createWorld));
  describe('conflicts', () => conflictContract(createWorld));
  describe('commit rules', () => commitRuleContract(createWorld));
  describe('labels and notices', () => noticeContract(createWorld));
  describe('commands', () => commandContract(createWorld));
  describe('pr merge', () => prMergeContract(createWorld));
  describe('faults', () => faultContract(createWorld));
}
